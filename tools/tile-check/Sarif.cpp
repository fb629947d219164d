//===- Sarif.cpp - Results for code-scanning services ---------------------===//

#include "Sarif.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

using namespace llvm;

namespace tilec {

/// By `Rule`.
static constexpr std::pair<const char *, const char *> Rules[] = {
    {"data-race", "Two blocks touch one element, and one of them writes it."},
    {"cannot-prove", "The accesses could not be proved free of races."},
    {"unchecked", "An access is left out of the proof by tile::unchecked."},
    {"error", "The file breaks another rule, or does not compile."},
};

static json::Object textOf(StringRef Text) {
  return json::Object{{"text", json::isUTF8(Text) ? Text.str() : json::fixUTF8(Text)}};
}

static json::Object locationOf(const Message &M) {
  std::string Uri = "file://";
  for (const char C : M.File)
    Uri += isAlnum(C) || StringRef("/-._~").contains(C) ? std::string(1, C)
                                                        : "%" + toHex(StringRef(&C, 1));
  json::Object Place{{"artifactLocation", json::Object{{"uri", Uri}}}};
  if (M.Line != 0)
    Place["region"] = json::Object{{"startLine", M.Line}, {"startColumn", M.Column}};
  return json::Object{{"physicalLocation", std::move(Place)}};
}

static json::Object resultOf(const Result &R) {
  json::Array Locations, Related;
  if (!R.Main.File.empty())
    Locations.push_back(locationOf(R.Main));
  for (const Message &Note : R.Notes) {
    json::Object Location = Note.File.empty() ? json::Object() : locationOf(Note);
    Location["id"] = Related.size();
    Location["message"] = textOf(Note.Text);
    Related.push_back(std::move(Location));
  }
  return json::Object{{"ruleId", Rules[static_cast<unsigned>(R.Kind)].first},
                      {"level", R.Kind == Rule::Unchecked ? "note" : "error"},
                      {"message", textOf(R.Main.Text)},
                      {"locations", std::move(Locations)},
                      {"relatedLocations", std::move(Related)}};
}

void writeSarif(ArrayRef<Result> Results, raw_ostream &OS) {
  json::Array Descriptions, All;
  for (const Result &R : Results)
    All.push_back(resultOf(R));
  for (const auto &[Id, Text] : Rules)
    Descriptions.push_back(json::Object{{"id", Id}, {"shortDescription", textOf(Text)}});
  json::Object Driver{
      {"name", "tile-check"}, {"version", TILE_VERSION}, {"rules", std::move(Descriptions)}};
  json::Object Run{{"tool", json::Object{{"driver", std::move(Driver)}}},
                   {"columnKind", "unicodeCodePoints"},
                   {"results", std::move(All)}};
  OS << formatv("{0:2}\n", json::Value(json::Object{{"version", "2.1.0"},
                                                    {"runs", json::Array{std::move(Run)}}}));
}

} // namespace tilec
