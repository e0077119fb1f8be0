#include "store/manifest.hpp"

#include <bit>
#include <cmath>
#include <set>

#include "parallel/failure.hpp"
#include "parallel/hash.hpp"

namespace podleap {
namespace {

constexpr int deepest_nesting = 32;

/// Of the content, not its spelling: line ends, indentation and key order do not count.
std::uint64_t checksum_of(const Json& value) {
  if (value.is_number()) return hash(std::bit_cast<std::uint64_t>(value.get<double>()), 0);
  if (value.is_string()) return hash(hash_bytes(value.get_ref<const std::string&>()), 1);
  if (value.is_boolean()) return hash(value.get<bool>() ? 1 : 0, 2);
  std::uint64_t sum = 0;
  for (const auto& [key, member] : value.items()) sum += hash(checksum_of(member), hash_bytes(key));
  return hash(sum, 3);
}

/// Makes integers of the members that are read as such, since casting a huge number is undefined.
void check_counts(Json& value, const std::string& key, const std::filesystem::path& origin) {
  static const std::set<std::string> counts{
      "ahead",          "caution",        "columns",
      "first_checksum", "leap_sample",    "log_length",
      "modes",          "next",           "offset",
      "outputs",        "probation_left", "rows",
      "shape",          "since_commit",   "statistics_snapshots",
      "steps",          "stretch",        "trajectory_snapshots",
      "wait",           "window"};
  if (value.is_structured()) {
    for (const auto& member : value.items()) {
      check_counts(member.value(), value.is_array() ? key : member.key(), origin);
    }
  } else if (value.is_number() && counts.contains(key)) {
    const double number = value;
    if (std::abs(number) > 0x1p50 || number != std::floor(number)) {
      refuse(origin, " gives ", number, " for ", in_quotes(key), ", which is not a count.");
    }
    value = static_cast<std::int64_t>(number);
  }
}

}  // namespace

std::string hexadecimal(std::uint64_t checksum) { return text(std::hex, checksum); }

Json parse_json(const std::string& content, const std::filesystem::path& origin,
                const std::function<void(const std::string&)>& on_key) {
  try {
    return Json::parse(
        content,
        [&](int depth, Json::parse_event_t event, Json& parsed) {
          if (on_key && event == Json::parse_event_t::key) on_key(parsed);
          if (depth > deepest_nesting) refuse(origin, " nests deeper than ", deepest_nesting, ".");
          return true;
        },
        /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    refuse(origin, " is not valid JSON: ", error.what());
  }
}

std::string seal_manifest(Json manifest) {
  manifest["format"] = "podleap";
  manifest["version"] = format_version;
  manifest.erase("checksum");
  manifest["checksum"] = hexadecimal(checksum_of(manifest));
  return manifest.dump(1) + '\n';
}

Json unseal_manifest(const std::string& content, const std::filesystem::path& origin) {
  Json manifest = parse_json(content, origin);
  if (!manifest.is_object() || manifest["format"] != "podleap") {
    refuse(origin, " was not written by podleap.");
  }
  if (manifest["version"] != format_version) {
    refuse(origin, " has format version ", manifest["version"].dump(),
           ", but this podleap reads only up to version ", format_version, ". Upgrade podleap.");
  }
  const Json stated = manifest["checksum"];
  manifest.erase("checksum");
  if (stated != hexadecimal(checksum_of(manifest))) {
    refuse(origin, " was altered: its checksum does not match. Restore it from a copy.");
  }
  check_counts(manifest, "", origin);
  manifest["checksum"] = stated;
  return manifest;
}

}  // namespace podleap
