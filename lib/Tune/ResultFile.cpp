//===- ResultFile.cpp - The tuner's file ----------------------------------===//

#include "Tune/ResultFile.h"
#include "tile/status.h"

#include <nlohmann/json.hpp>

#include <cstdio>
#include <memory>
#include <sys/file.h>
#include <unistd.h>

using namespace tilec;
namespace fs = std::filesystem;
using Json = nlohmann::json;

static constexpr const char *FormatName = "clang-tile tuning";
static constexpr int Version = 1;
static constexpr uintmax_t MaxBytes = uintmax_t{64} << 20;
static constexpr int MaxDepth = 32;

namespace {
/// What is wrong with a file's contents.
struct Damage : std::runtime_error {
  using std::runtime_error::runtime_error;
};

using OpenFile = std::unique_ptr<std::FILE, int (*)(std::FILE *)>;
} // namespace

static void checkSystemCall(bool Succeeded) {
  if (!Succeeded)
    throw std::system_error(errno, std::generic_category());
}

static OpenFile openFile(const fs::path &Path, const char *Mode) {
  std::FILE *File = std::fopen(Path.c_str(), Mode);
  checkSystemCall(File != nullptr);
  return {File, std::fclose};
}

/// Without the library's own tag, such as `[json.exception.parse_error.101] `.
static std::string messageOf(const std::exception &Error) {
  const std::string Text = Error.what();
  return Text.starts_with("[json.") ? Text.substr(Text.find(' ') + 1) : Text;
}

static bool nestsDeeper(const Json &Value, int Levels) {
  return Value.is_structured() &&
         (Levels == 0 || std::any_of(Value.begin(), Value.end(), [&](const Json &Inner) {
            return nestsDeeper(Inner, Levels - 1);
          }));
}

static Json readDocument(const fs::path &File) {
  const bool Exists = fs::exists(File);
  if (Exists && !fs::is_regular_file(File))
    throw tile::error("it is not a regular file");
  if (!Exists || fs::is_empty(File))
    return {{"format", FormatName}, {"version", Version}, {"results", Json::array()}};
  if (fs::file_size(File) > MaxBytes)
    throw Damage("it is larger than 64 MiB");

  const OpenFile Stream = openFile(File, "re");
  Json Document = Json::parse(Stream.get());
  // The parser takes a zero byte for the end.
  if (!std::feof(Stream.get()))
    throw Damage("it holds a zero byte");
  if (nestsDeeper(Document, MaxDepth))
    throw Damage("it nests deeper than " + std::to_string(MaxDepth) + " levels");
  if (!Document.contains("format") || Document["format"] != FormatName)
    throw Damage(std::string(R"(its "format" is not ")") + FormatName + '"');
  const Json &Found = Document["version"];
  if (!Found.is_number_unsigned() || Found == 0)
    throw Damage(R"(its "version" is not a whole number above zero)");
  if (Found.get<uint64_t>() > Version)
    throw tile::error("it has version " + Found.dump() + " of the format, and this release reads " +
                      "up to " + std::to_string(Version) + "; upgrade, or name another file");
  if (!Document["results"].is_array())
    throw Damage(R"(its "results" is not a list)");
  return Document;
}

static std::vector<int64_t> readIntegers(const Json &View, const std::string &Field) {
  const Json &List = View.at(Field);
  if (!List.is_array() ||
      !std::all_of(List.begin(), List.end(), std::mem_fn(&Json::is_number_integer)))
    throw Damage('"' + Field + "\" is not a list of whole numbers");
  return List;
}

static std::pair<TuningKey, Trials> readEntry(const Json &Entry) {
  TuningKey Key{Entry.at("kernel"), Entry.at("gpu")};
  if (!Entry.at("views").is_array() || !Entry.at("candidates").is_object())
    throw Damage(R"("views" must be a list, and "candidates" an object)");
  for (const Json &View : Entry.at("views"))
    Key.Views.push_back({View.at("type"), readIntegers(View, "extents"),
                         readIntegers(View, "strides"), View.at("aligned")});
  Trials Result;
  for (const auto &[Name, Outcome] : Entry.at("candidates").get_ref<const Json::object_t &>()) {
    Key.Candidates.insert(Name);
    Result[Name] = Outcome.contains("dropped") ? Trial{std::nullopt, Outcome.at("dropped")}
                                               : Trial{Outcome.at("microseconds").get<double>()};
    if (Result[Name].Microseconds.value_or(0) < 0)
      throw Damage("the time of '" + Name + "' is negative");
  }
  return {Key, Result};
}

static Json writeEntry(const TuningKey &Key, const Trials &Result) {
  Json Views = Json::array(), Candidates = Json::object();
  for (const auto &[Type, Extents, Strides, Aligned] : Key.Views)
    Views.push_back(
        {{"type", Type}, {"extents", Extents}, {"strides", Strides}, {"aligned", Aligned}});
  for (const auto &[Name, Outcome] : Result)
    Candidates[Name] = Outcome.Microseconds ? Json{{"microseconds", *Outcome.Microseconds}}
                                            : Json{{"dropped", Outcome.WhyDropped}};
  return {{"kernel", Key.Kernel}, {"gpu", Key.Gpu}, {"views", Views}, {"candidates", Candidates}};
}

/// Of entries with equal keys, the last counts.
static TuningResults readEntries(const Json &Document) {
  TuningResults Results;
  size_t Number = 0;
  for (const Json &Entry : Document.at("results"))
    try {
      ++Number;
      auto [Key, Result] = readEntry(Entry);
      Results[std::move(Key)] = std::move(Result);
    } catch (const std::exception &Error) {
      throw Damage("in result " + std::to_string(Number) + ", " + messageOf(Error));
    }
  return Results;
}

/// One result a line, which suits both people and version control.
static std::string printDocument(Json Document) {
  std::string Lines;
  for (const Json &Entry : Document.at("results"))
    Lines += (Lines.empty() ? "\n  " : ",\n  ") + Entry.dump();
  Document.erase("results");
  std::string Head = Document.dump();
  Head.back() = ',';
  return Head + "\"results\":[" + Lines + "\n]}\n";
}

static void replaceFile(const fs::path &File, const std::string &Text) {
  const fs::path Draft = File.string() + ".draft";
  try {
    const OpenFile Stream = openFile(Draft, "we");
    checkSystemCall(std::fwrite(Text.data(), 1, Text.size(), Stream.get()) == Text.size() &&
                    std::fflush(Stream.get()) == 0 && fsync(fileno(Stream.get())) == 0);
    if (fs::exists(File))
      fs::permissions(Draft, fs::status(File).permissions());
    fs::rename(Draft, File);
  } catch (const std::system_error &) {
    unlink(Draft.c_str());
    throw;
  }
}

/// Runs an action, and says which file any failure concerns.
template <class Action> static auto explained(const char *Verb, const fs::path &File, Action Act) {
  const std::string Start =
      std::string("cannot ") + Verb + " the tuning file '" + File.string() + "': ";
  const auto Damaged = [&](const std::exception &Error) {
    return tile::error(Start + "it is damaged (" + messageOf(Error) + "); repair or delete it");
  };
  try {
    return Act();
  } catch (const Damage &Error) {
    throw Damaged(Error);
  } catch (const Json::parse_error &Error) {
    throw Damaged(Error);
  } catch (const std::system_error &Error) {
    throw tile::error(Start + Error.code().message());
  } catch (const std::exception &Error) {
    throw tile::error(Start + messageOf(Error));
  }
}

TuningResults tilec::readResults(const fs::path &File) {
  return explained("read", File, [&] { return readEntries(readDocument(File)); });
}

void tilec::addResult(const fs::path &File, const TuningKey &Key, const Trials &Result) {
  explained("update", File, [&] {
    // A link stays a link, and all who reach the file through one take the same lock.
    const fs::path Real = fs::weakly_canonical(File);
    fs::create_directories(Real.parent_path());
    // The file itself is replaced, so it cannot carry the lock. That ends with its process.
    const OpenFile Lock = openFile(Real.string() + ".lock", "ae");
    while (flock(fileno(Lock.get()), LOCK_EX) != 0)
      checkSystemCall(errno == EINTR);

    Json Document = readDocument(Real);
    if (readEntries(Document).contains(Key))
      return; // Another process was quicker.
    Document["results"].push_back(writeEntry(Key, Result));
    const std::string Text = printDocument(std::move(Document));
    if (Text.size() > MaxBytes)
      throw tile::error("it would be larger than 64 MiB");
    replaceFile(Real, Text);
  });
}
