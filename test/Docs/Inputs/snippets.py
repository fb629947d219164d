"""Makes a program of a page's C++ snippets: `snippets.py PAGE.md > program.cu`.

If the first snippet has a place for the others, each goes there, in a kernel that is then run. A
definition with a comment such as `// {1, 2}` must give those elements.
"""

import re
import sys
from pathlib import Path

PLACE = "  // The snippet.\n"
HELPERS = """
template <class X> [[tile::function]] auto flat(const X &x) {
  if constexpr (requires { X::rank; })
    return cast<double>(reshape<X::size>(x));
  else
    return full<1>(double(x));
}
template <class... Numbers> [[tile::function]] auto listed(Numbers... numbers) {
  return astile(double(numbers)...);
}
void run(auto kernel) {
  tensor<float, 2> in({3, 4}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}), out({3, 4});
  if (!launch(kernel, {.grid = {1}}, in, out, tensor<int, 1>({4})).ok())
    abort();
}
"""
CHECK = (
    r"\g<0> static_assert(decltype(flat(\1))::size == decltype(listed(\2))::size);"
    r' assert_that(flat(\1) == listed(\2), "\1");'
)

page = Path(sys.argv[1]).read_text()
snippets = re.findall(r"^```cpp\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
if PLACE not in snippets[0]:
    print(*snippets, "int main() {}", sep="\n")
    sys.exit()

head, kernel = snippets[0].split("[[tile::kernel]] void kernel")
print(head, HELPERS)
for number, snippet in enumerate(snippets[1:]):
    snippet = re.sub(r"; +// (\{.*\})$", r"; /*\1*/", snippet, flags=re.MULTILINE)
    checked, count = re.subn(
        r"^auto (\w+) = .*; /\*\{(.*)\}\*/", CHECK, snippet, flags=re.MULTILINE
    )
    assert count == snippet.count("/*{"), snippet
    print(f"[[tile::kernel]] void kernel{number}" + kernel.replace(PLACE, checked))
print("int main() {", *(f"run(kernel{number});" for number in range(len(snippets) - 1)), "}")
