//===- Commands.cpp - From a build's command to ours ----------------------===//

#include "Commands.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Regex.h"
#include "llvm/Support/StringSaver.h"

using namespace llvm;

namespace tilec {

/// Each option that takes a value, and what we call it. A longer name comes before its prefixes.
static constexpr std::pair<StringLiteral, StringLiteral> Spellings[] = {
    {"-I", "-I"},
    {"--include-path", "-I"},
    {"--include-directory", "-I"},
    {"-isystem", "-isystem"},
    {"--system-include", "-isystem"},
    {"-iquote", "-iquote"},
    {"-idirafter", "-idirafter"},
    {"-include-pch", ""},
    {"-include", "-include"},
    {"--pre-include", "-include"},
    {"-imacros", "-imacros"},
    {"-D", "-D"},
    {"--define-macro", "-D"},
    {"-U", "-U"},
    {"--undefine-macro", "-U"},
    {"--sysroot", "--sysroot"},
    {"-std", "standard"},
    {"--std", "standard"},
    {"-x", "language"},
    {"--x", "language"},
    {"--cuda-path", "toolkit"},
    {"-arch", "architectures"},
    {"--gpu-architecture", "architectures"},
    {"-gencode", "architectures"},
    {"--generate-code", "architectures"},
    {"--cuda-gpu-arch", "architectures"},
    {"--offload-arch", "architectures"},
    {"-optf", "file"},
    {"--options-file", "file"},
    {"-Xcompiler", "flags"},
    {"--compiler-options", "flags"},
};

namespace {
class CommandReader {
public:
  explicit CommandReader(const clang::tooling::CompileCommand &Command)
      : Directory(Command.Directory),
        IsNvcc(any_of(ArrayRef(Command.CommandLine).take_front(2),
                      [](StringRef Word) { return sys::path::stem(Word) == "nvcc"; })) {
    Options.IsCuda = sys::path::extension(Command.Filename).starts_with(".cu");
  }

  Error read(SmallVector<const char *> Words, unsigned Depth = 0);

  SourceOptions Options;

private:
  Error take(StringRef Meaning, StringRef Value, unsigned Depth);
  /// nvcc reads most values as lists.
  SmallVector<StringRef> itemsOf(StringRef Value) const;

  StringRef Directory;
  bool IsNvcc;
  BumpPtrAllocator Memory;
  StringSaver Saver{Memory};
};
} // namespace

SmallVector<StringRef> CommandReader::itemsOf(StringRef Value) const {
  if (!IsNvcc || Value.contains("\\,") || Value.contains('"'))
    return {Value};
  return to_vector(split(Value, ','));
}

Error CommandReader::take(StringRef Meaning, StringRef Value, unsigned Depth) {
  if (Meaning == "standard") {
    // Tile kernels need C++20, whatever nvcc was told.
    if (Value.rsplit("++").second.starts_with("2"))
      Options.Flags.push_back(("-std=" + Value).str());
  } else if (Meaning == "language") {
    Options.IsCuda = Value == "none" ? Options.IsCuda : Value.starts_with("cu");
  } else if (Meaning == "toolkit") {
    Options.CudaPath = Value;
  } else if (Meaning == "architectures") {
    const Regex Name("(sm|compute)_(([89][0-9]|1[0-9][0-9])[af]?)");
    for (SmallVector<StringRef> Parts; Name.match(Value, &Parts);
         Value = Value.split(Parts[0]).second)
      Options.Architectures.insert(("sm_" + Parts[2]).str());
  } else if (Meaning == "file" || Meaning == "flags") {
    SmallVector<const char *> Words;
    for (const StringRef Item : itemsOf(Value))
      if (Meaning == "file")
        Words.push_back(Saver.save("@" + Item).data());
      else
        cl::TokenizeGNUCommandLine(Item, Saver, Words);
    return read(std::move(Words), Depth + 1);
  } else if (!Meaning.empty()) {
    for (const StringRef Item : itemsOf(Value))
      Options.Flags.insert(Options.Flags.end(), {Meaning.str(), Item.str()});
  }
  return Error::success();
}

Error CommandReader::read(SmallVector<const char *> Words, unsigned Depth) {
  if (Depth > 16)
    return createStringError("files of options nest more than 16 deep");
  if (Error Failure = cl::ExpansionContext(Memory, cl::TokenizeGNUCommandLine)
                          .setCurrentDir(Directory)
                          .expandResponseFiles(Words))
    return Failure;
  erase_if(Words, [](StringRef Word) { return Word == "-Xclang"; });
  for (size_t I = 0; I < Words.size(); ++I) {
    StringRef Value = Words[I];
    if (Value.starts_with("@"))
      return createStringError("cannot read the options in " + Value.drop_front());
    const auto *Found =
        find_if(Spellings, [&](const auto &Each) { return Value.starts_with(Each.first); });
    if (Found == std::end(Spellings) || Value.starts_with("-stdlib"))
      continue;
    Value.consume_front(Found->first);
    if (!Value.consume_front("=") && Value.empty() && I + 1 < Words.size())
      Value = Words[++I];
    if (Error Failure = take(Found->second, Value, Depth))
      return Failure;
  }
  return Error::success();
}

Expected<SourceOptions> readCommand(const clang::tooling::CompileCommand &Command) {
  SmallVector<const char *> Words;
  for (const std::string &Word : Command.CommandLine)
    Words.push_back(Word.c_str());
  CommandReader Reader(Command);
  if (Error Failure = Reader.read(std::move(Words)))
    return Failure;
  return std::move(Reader.Options);
}

} // namespace tilec
