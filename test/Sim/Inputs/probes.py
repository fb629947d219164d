"""Runs single instructions on awkward values, and prints a checksum of each one's results.

probes.py LIBRARY

With libcuda.so.1 on an H200 this prints h200.txt; with TileSimDriver.so it must print the same.
"""

import itertools
import re
import sys
import zlib
from ctypes import c_uint64

import numpy as np
from driver import Driver

THREADS = 512

# In a form, (a|b) lists alternatives, =KIND is a result and <KIND an input. The kinds are iN, an
# integer of N bits; h, b, f and d, the floats; hh and bb, pairs; p, a predicate; n, a bit count;
# and, for products, words full of small numbers: S followed by the element type.
SIZED = """
(add|sub|mul.lo|mul.hi|min|max).(s|u)# =i#, <i#, <i#
(div|rem).(s|u)# =i#, <i#, <z#
mad.(lo|hi).(s|u)# =i#, <i#, <i#, <i#
(abs.s|neg.s|not.b|cnot.b)# =i#, <i#
(and|or|xor).b# =i#, <i#, <i#
(shl.b|shr.u|shr.s)# =i#, <i#, <n
setp.(eq|ne|lt|le|gt|ge).(s|u)# =p, <i#, <i#
selp.b# =i#, <i#, <i#, <p
sad.(s|u)# =i#, <i#, <i#, <i#
cvt.(sat.|)(s|u)8.(s|u)# =i32, <i#
cvt.(rn|rz|rm|rp).f32.(s|u)# =f, <i#
cvt.(rn|rz).f64.(s|u)# =d, <i#
cvt.rn.(f16|bf16).(s|u)# =h, <i#
cvt.(rni|rzi|rmi|rpi).(s|u)#.f32 =i#, <f
cvt.rzi.(s|u)#.f64 =i#, <d
cvt.rzi.(s|u)#.f16 =i#, <h
"""
FORMS = """
(add|sub).sat.s32 =i32, <i32, <i32
(add|min|max).(s|u)16x2 =i32, <i32, <i32
(min|max).relu.s32 =i32, <i32, <i32
mul.wide.(s|u)32 =i64, <i32, <i32
mad.wide.(s|u)16 =i32, <i16, <i16, <i32
mul24.(lo|hi).(s|u)32 =i32, <i32, <i32
add.cc.u32 =i32, <i32, <i32; addc.cc.u32 =i32, <i32, <i32; addc.u32 =i32, 0, 0
sub.cc.u64 =i64, <i64, <i64; subc.u64 =i64, <i64, <i64
mad.lo.cc.u32 =i32, <i32, <i32, <i32; madc.hi.u32 =i32, <i32, <i32, <i32
(popc.b|clz.b|brev.b|bfind.s|bfind.u|bfind.shiftamt.s)32 =i32, <i32
(popc.b|clz.b|bfind.s)64 =i32, <i64
brev.b64 =i64, <i64
bfe.(s|u)32 =i32, <i32, <n, <n
bfe.(s|u)64 =i64, <i64, <n, <n
bfi.b32 =i32, <i32, <i32, <n, <n
bfi.b64 =i64, <i64, <i64, <n, <n
szext.(wrap|clamp).(s|u)32 =i32, <i32, <n
bmsk.(wrap|clamp).b32 =i32, <n, <n
shf.(l|r).(wrap|clamp).b32 =i32, <i32, <i32, <n
prmt.b32(|.f4e|.b4e|.rc8|.ecl|.ecr|.rc16) =i32, <i32, <i32, <i32
lop3.b32 =i32, <i32, <i32, <i32, (0x6a|0xe8)
(dp4a|dp2a.lo|dp2a.hi).(s|u)32.(s|u)32 =i32, <i32, <i32, <i32
setp.lt.(and|or|xor).s32 =p|=p, <i32, <i32, !<p
set.ge.u32.s32 =i32, <i32, <i32
cvt.(s|u)64.(s|u)(8|16|32) =i64, <i32
cvt.sat.(s|u)32.(s|u)64 =i32, <i64
mov.b64 {=i16, =i16, =i16, =i16}, <i64; mov.b64 =i64, {<i32, <i32}
(add|sub|mul|div).(rn|rz|rm|rp)(|.ftz).f32 =f, <f, <f
(add|mul|div).(rn|rz|rm|rp).f64 =d, <d, <d
fma.(rn|rz|rm|rp)(|.ftz|.sat).f32 =f, <f, <f, <f
fma.(rn|rm).f64 =d, <d, <d, <d
(sqrt|rcp).(rn|rz|rp).f32 =f, <f
(sqrt|rcp).rn.f64 =d, <d
(abs|neg)(|.ftz).f32 =f, <f
(min|max)(|.NaN|.ftz).f32 =f, <f, <f
(min|max|copysign).f64 =d, <d, <d
testp.(finite|infinite|number|notanumber|normal|subnormal).f32 =p, <f
setp.(eq|ne|lt|le|gt|ge|equ|neu|ltu|leu|gtu|geu|num|nan).f32 =p, <f, <f
setp.(lt|neu).f16x2 =p|=p, <hh, <hh
set.(lt|neu).(u32|f16x2).f16x2 =i32, <hh, <hh
set.gt.f32.f32 =f, <f, <f
(add|sub|mul|min|max|max.NaN|add.sat|mul.ftz).f16 =h, <h, <h
(add|mul|max).f16x2 =hh, <hh, <hh
(add|sub|mul|min|max).bf16x2 =bb, <bb, <bb
fma.rn(|.relu|.sat).f16x2 =hh, <hh, <hh, <hh
fma.rn(|.relu).bf16 =b, <b, <b, <b
cvt.(rn|rz|rm|rp|rn.relu|rn.satfinite).(f16|bf16).f32 =h, <f
cvt.(rn|rz|rn.relu).(f16x2|bf16x2).f32 =hh, <f, <f
cvt.(rna|rn|rz|rna.satfinite).tf32.f32 =i32, <f
cvt.rn.satfinite(|.relu).(e4m3x2|e5m2x2).f32 =i16, <f, <f
cvt.rn.satfinite.(e4m3x2|e5m2x2).f16x2 =i16, <hh
cvt.rn.f16x2.(e4m3x2|e5m2x2) =hh, <i16
cvt.f32.f16 =f, <h
cvt.f32.bf16 =f, <b
cvt.f64.f32 =d, <f
cvt.(rn|rz|rp).f32.f64 =f, <d
cvt.rn.f16.f64 =h, <d
cvt.(rni|rzi|rmi|rpi|sat|ftz).f32.f32 =f, <f
cvt.(rni|rzi|rmi|rpi).f64.f64 =d, <d
shfl.sync.(up|down|bfly|idx).b32 =i32|=p, <i32, <n, (0|31|0x1800|0x181f), -1
vote.sync.(all|any|uni).pred =p, <p, -1; vote.sync.ballot.b32 =i32, !<p, -1
match.any.sync.b32 =i32, <n, -1
redux.sync.(add.s|min.s|max.u|xor.b|and.b)32 =i32, <i32, -1
elect.sync =i32|=p, -1
bar.red.popc.u32 =i32, 0, <p; bar.red.(and|or).pred =p, 1, <p
movmatrix.sync.aligned.m8n8.trans.b16 =i32, <i32
PUT <i32; ldmatrix.sync.aligned.m8n8.x4(|.trans).shared.b16 {=i32, =i32, =i32, =i32}, [row]
stmatrix.sync.aligned.m8n8.x4(|.trans).shared.b16 [row], {<i32, <i32, <i32, <i32}; GET
SET <i32; ATOM.(add.s|min.s|max.u|inc.u|dec.u|xor.b|exch.b)32 =i32, [own], <i32; BACK =i32
SET <n; ATOM.cas.b32 =i32, [own], <n, <i32; BACK =i32
SET <f; red.global.add.f32 [own], <f; BACK =f
SET <hh; red.global.add.noftz.f16x2 [own], <hh; BACK =hh
MMA.m16n8k8.row.col.f32.f16.f16.f32 {4=f}, {2<Sh}, {1<Sh}, {4<Sf}
MMA.m16n8k16.row.col.f16.f16.f16.f16 {2=hh}, {4<Sh}, {2<Sh}, {2<Sh}
MMA.m16n8k16.row.col.f32.bf16.bf16.f32 {4=f}, {4<Sb}, {2<Sb}, {4<Sf}
MMA.m16n8k4.row.col.f32.tf32.tf32.f32 {4=f}, {2<Sf}, {1<Sf}, {4<Sf}
MMA.m16n8k32.row.col.f32.e5m2.e4m3.f32 {4=f}, {4<Se}, {2<Se}, {4<Sf}
MMA.m16n8k32.row.col(|.satfinite).s32.(s|u)8.s8.s32 {4=i32}, {4<i32}, {2<i32}, {4<i32}
MMA.m8n8k16.row.col.s32.u8.s8.s32 {2=i32}, {1<i32}, {1<i32}, {2<i32}
MMA.m16n8k8.row.col.f64.f64.f64.f64 {4=d}, {4<Sd}, {2<Sd}, {4<Sd}
PUT <Sh; WGMMA.m64n16k16.f32.f16.f16 {8=f}, MATRIX(0|1|2|3), MATRIX0, 0, 1, -1, (0|1), 0; DONE
PUT <Sh; WGMMA.m64n24k16.f32.f16.f16 {12=f}, {4<Sh}, MATRIX(0|1|2|3), 0, 1, 1, (0|1); DONE
PUT <Se; WGMMA.m64n8k32.f32.e4m3.e5m2 {4=f}, {4<Se}, MATRIX(0|3), 0, 1, 1; DONE
PUT <Sf; WGMMA.m64n8k8.f32.tf32.tf32 {4=f}, {4<Sf}, MATRIX2, 0, 1, 1; DONE
"""
# Pieces that the forms share. PUT fills the 8 KiB of shared memory, and GET reads it.
PIECES = {
    r"PUT (<\w+)": r"st.shared.v4.b32 [row], {\1, \1, \1, \1}; fence.proxy.async; bar.sync 0",
    "SET": "st.global.b32 [own],",
    "ATOM": "atom.global",
    "GET": "bar.sync 0; ld.shared.v4.b32 {4=i32}, [row]",
    r"BACK (=\w+)": r"ld.volatile.global.b32 \1, [own]",
    "WGMMA": "wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned",
    "MMA": "mma.sync.aligned",
    "DONE": "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0",
    r"MATRIX(\d)": r"descriptor\1",
    r"\{(\d+)([=<]\w+)\}": lambda m: "{" + ", ".join([m[2]] * int(m[1])) + "}",
}
PROLOGUE = """
.reg .b32 thread, row, base; .reg .b64 at, own, wide, descriptor<4>;
mov.u32 thread, %tid.x; ld.param.u64 at, [data]; mad.wide.u32 at, thread, 8, at; mov.b64 own, at;
mov.u32 base, tile; mad.lo.u32 row, thread, 16, base;
cvt.u64.u32 wide, base; shr.u64 wide, wide, 4;
add.u64 descriptor0, wide, 0x0000001000080000; add.u64 descriptor1, wide, 0x4000004000800000;
add.u64 descriptor2, wide, 0x8000002000400000; add.u64 descriptor3, wide, 0xc000001000200000;
"""
HEADER = ".version 8.8\n.target sm_90a\n.address_size 64\n.shared .align 1024 .b8 tile[8192];\n"
FLOATS = {"h": (5, 10), "b": (8, 7), "f": (8, 23), "d": (11, 52)}


def width(kind):
    if kind[0] in "iz":
        return int(kind[1:])
    return {"h": 16, "b": 16, "d": 64, "Sd": 64}.get(kind, 32)


def inputs(kind, random):
    bits = random.randint(0, 2**64, THREADS, "u8")
    if kind in ("hh", "bb"):
        return inputs(kind[0], random) | inputs(kind[0], random) << 16
    if kind in ("p", "n"):
        return bits % (2 if kind == "p" else 70)
    if kind[0] == "S":
        if kind == "Se":  # Whole numbers in both e4m3 and e5m2.
            return random.choice([0, 0x40, 0x48, 0xC0, 0xC4], THREADS * 8).astype("u1").view("u8")
        small = random.randint(-3, 4, THREADS * 4)
        if kind == "Sb":
            return (small.astype("f4").view("u4") >> 16).astype("u2").view("u8")
        return small.astype({"Sh": "f2", "Sf": "f4", "Sd": "f8"}[kind]).view("u8")[:THREADS]
    top = 2 ** (width(kind) - 1)
    if kind in FLOATS:
        exponent, mantissa = FLOATS[kind]
        one, infinity = 2 ** (exponent - 1) - 1 << mantissa, 2**exponent - 1 << mantissa
        edges = [0, 1, 2**mantissa - 1, 2**mantissa, one, one + 1, infinity - 1, infinity, top - 1]
        edges += [top + edge for edge in edges]
        # Numbers near 1, and those with few bits, which round at ties.
        near = bits % (12 << mantissa) + (one - (4 << mantissa)) | bits & top
        others = [near, near, near >> mantissa // 2 << mantissa // 2, bits % top | bits & top]
    else:
        edges = [0, 1, 2, top - 1, top, top + 1, 2 * top - 1, 2 * top - 2]
        others = [bits, bits, bits % 300, bits >> bits % 64]
    choices = [random.choice(np.array(edges, "u8"), THREADS), *others]
    values = np.choose(random.randint(0, len(choices), THREADS), choices)
    if kind[0] == "z":  # A divisor: not 0, nor the -1 that may overflow.
        values[(values + 1) % top < 2] = 7
    return values


def without_nan_payloads(values, kind):
    if kind in ("hh", "bb"):
        low, high = (without_nan_payloads(x, kind[0]) for x in (values & 0xFFFF, values >> 16))
        return low | high << 16
    if kind not in FLOATS:
        return values
    exponent, mantissa = FLOATS[kind]
    magnitude = 2 ** (exponent + mantissa) - 1
    return np.where(values & magnitude > 2**exponent - 1 << mantissa, magnitude, values)


def expand(form):
    parts = re.split(r"\(([^()]*)\)", form)
    choices = [part.split("|") if i % 2 else [part] for i, part in enumerate(parts)]
    return ["".join(chosen) for chosen in itertools.product(*choices)]


class InstructionProbe:
    def __init__(self, text):
        self.name = text
        for pattern, replacement in PIECES.items():
            text = re.sub(pattern, replacement, text)
        self.operands = re.findall(r"([=<])(\w+)", text)
        numbers = itertools.count()
        before, after = [PROLOGUE], []
        for i, (role, kind) in enumerate(self.operands):
            at, bits = f"[at + {(i + 1) * THREADS * 8}]", width(kind)
            before.append(f".reg .{'pred' if kind == 'p' else f'b{bits}'} v{i};")
            if kind == "p":
                before.append(f"ld.global.b64 wide, {at}; setp.ne.b64 v{i}, wide, 0;")
                after += [f"selp.b64 wide, 1, 0, v{i}; st.global.b64 {at}, wide;"] * (role == "=")
            elif role == "<":
                before.append(f"ld.global.b{bits} v{i}, {at};")
            else:
                after.append(f"st.global.b{bits} {at}, v{i};")
        body = re.sub(r"[=<]\w+", lambda _: f"v{next(numbers)}", text)
        self.body = "(.param .u64 data) {\n" + "\n".join([*before, body + ";", *after]) + "\nret; }"

    def run(self, driver, kernel):
        random = np.random.RandomState(1)
        data = np.zeros((len(self.operands) + 1, THREADS), "u8")
        for i, (role, kind) in enumerate(self.operands):
            data[i + 1] = inputs(kind, random) if role == "<" else 0
        address = driver.upload(data)
        driver.launch(kernel, (1, 1, 1), THREADS, [address])
        rows = zip(driver.download(address, data)[1:], self.operands, strict=True)
        return np.array([without_nan_payloads(row, kind) for row, (_, kind) in rows])


class TensorCopyProbe:
    """Loads a box of a tensor over shared memory full of floats, or stores or reduces one."""

    def __init__(self, kind, shape, box, start, **options):
        self.name = f"tensor {kind} of {box} at {start} in {shape} {options}"
        self.shape, self.box, self.options = shape, box, options
        steps = options.get("steps", [1] * len(box))
        size = (
            4
            * box[-1]
            * np.prod([-(-b // s) for b, s in zip(box[:-1], steps[:-1], strict=True)], dtype=int)
        )
        tensor = f"[map, {{{', '.join(map(str, start[::-1]))}}}]"
        bulk = f"async.bulk.tensor.{len(box)}d"
        if kind == "load":
            copy = f"""mbarrier.init.shared.b64 [done], 1; fence.proxy.async;
                mbarrier.arrive.expect_tx.shared.b64 _, [done], {size};
                cp.{bulk}.shared::cluster.global.mbarrier::complete_tx::bytes
                    [tile], {tensor}, [done];
                AGAIN: mbarrier.try_wait.parity.shared.b64 p, [done], 0; @!p bra AGAIN;"""
        else:
            opcode = f"cp.{bulk}.global.shared::cta"
            if kind != "store":
                opcode = f"cp.reduce.{bulk}.global.shared::cta.{kind}"
            copy = f"""{opcode}.bulk_group {tensor}, [tile];
                cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"""
        self.body = f"""(.param .align 64 .b8 given[128], .param .u64 data) {{ {PROLOGUE}
            .shared .align 8 .b64 done; .reg .b64 map; .reg .pred p; .reg .b32 v<4>;
            mov.b64 map, given; cvta.param.u64 map, map; mad.wide.u32 at, thread, 8, at;
            ld.global.v4.b32 {{v0, v1, v2, v3}}, [at]; st.shared.v4.b32 [row], {{v0, v1, v2, v3}};
            fence.proxy.async; bar.sync 0; setp.ne.u32 p, thread, 0; @p bra JOIN;
            {copy}
            JOIN: bar.sync 0;
            ld.shared.v4.b32 {{v0, v1, v2, v3}}, [row]; st.global.v4.b32 [at], {{v0, v1, v2, v3}};
            ret; }}"""

    def run(self, driver, kernel):
        random = np.random.RandomState(1)
        padded = random.rand(*self.shape[:-1], self.shape[-1] // 4 * 4 + 8).astype("f4")
        shared = random.rand(THREADS * 4).astype("f4")
        tensor, tile = driver.upload(padded), driver.upload(shared)
        options = {"swizzle": 0, "type": 7} | self.options
        view = driver.tensor_map(tensor, padded[..., : self.shape[-1]], self.box, **options)
        driver.launch(kernel, (1, 1, 1), THREADS, [view, c_uint64(tile.value)])
        results = driver.download(tile, shared), driver.download(tensor, padded).ravel()
        return np.concatenate(results).view("u4")[None]


def all_probes():
    forms = [SIZED.replace("#", bits) for bits in ("16", "32", "64")] + [FORMS]
    texts = [text for form in "".join(forms).splitlines() if form for text in expand(form)]
    copy = TensorCopyProbe
    return [InstructionProbe(text) for text in texts] + [
        copy("load", [50], [32], [28]),
        *(copy("load", [20, 70], [16, 4 << s], [-3, -4], swizzle=s) for s in range(4)),
        *(copy("load", [20, 70], [16, 4], [1, 4], swizzle=s) for s in (1, 3)),
        copy("load", [20, 30], [16, 16], [10, 20], fill=1),
        copy("load", [20, 30], [16, 16], [0, 0], type=11),
        copy("load", [20, 30], [9, 16], [3, 0], steps=[2, 1]),
        copy("load", [5, 6, 30], [3, 4, 32], [3, -1, 0], swizzle=3),
        copy("load", [3, 4, 3, 5, 9], [2, 3, 2, 4, 8], [1, 2, 0, 2, 4], swizzle=1),
        *(copy("store", [20, 30], [16, 4 << s], [10, 28], swizzle=s) for s in range(4)),
        copy("store", [3, 4, 5, 9], [2, 3, 4, 8], [2, 2, 0, 4]),
        copy("add", [20, 30], [16, 16], [10, 20], swizzle=2),
        copy("max", [20, 30], [16, 16], [0, 0], type=3),
    ]


def module(probes):
    return HEADER + "\n".join(f".entry probe{i}{probe.body}" for i, probe in enumerate(probes))


def results(library, probes):
    driver = Driver(library)
    loaded = driver.load(module(probes))
    return [probe.run(driver, driver.kernel(loaded, f"probe{i}")) for i, probe in enumerate(probes)]


if __name__ == "__main__":
    probes = all_probes()
    for probe, result in zip(probes, results(sys.argv[1], probes), strict=True):
        print(f"{zlib.crc32(result.tobytes()):08x} {probe.name}")
