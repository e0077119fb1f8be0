#include "store/manifest.hpp"

#include <bit>

#include "support/failure.hpp"
#include "support/hash.hpp"

namespace podleap {
namespace {

/// Of the content, not its spelling: line ends, indentation and key order do not count.
std::uint64_t checksum_of(const Json& value) {
  if (value.is_number()) return hash(std::bit_cast<std::uint64_t>(value.get<double>()), 0);
  if (value.is_string()) return hash(hash_bytes(value.get_ref<const std::string&>()), 1);
  if (value.is_boolean()) return hash(value.get<bool>() ? 1 : 0, 2);
  std::uint64_t sum = 0;
  for (const auto& [key, member] : value.items()) sum += hash(checksum_of(member), hash_bytes(key));
  return hash(sum, 3);
}

}  // namespace

std::string hexadecimal(std::uint64_t checksum) { return text(std::hex, checksum); }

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
  if (const Json& version = manifest["version"];
      !version.is_number_integer() || version < 1 || version > format_version) {
    refuse(origin, " has format version ", manifest["version"].dump(),
           ", but this podleap reads only up to version ", format_version, ". Upgrade podleap.");
  }
  const Json stated = manifest["checksum"];
  manifest.erase("checksum");
  if (stated != hexadecimal(checksum_of(manifest))) {
    refuse(origin, " was altered: its checksum does not match. Restore it from a copy.");
  }

  manifest["checksum"] = stated;
  return manifest;
}

}  // namespace podleap
