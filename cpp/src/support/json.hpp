#pragma once

// Include this in place of nlohmann's own header, so that no integer is read unchecked.

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <nlohmann/json.hpp>
#include <string>

namespace podleap {

using Json = nlohmann::json;

/// Parses JSON of a bounded depth. `origin` names it in errors.
Json parse_json(const std::string& content, const std::filesystem::path& origin,
                const std::function<void(const std::string&)>& on_key = {});

/// Throws unless `number` is whole, and at most 2^bits in size.
void check_count(double number, int bits);

}  // namespace podleap

/// A cast from a huge number is undefined, and so is a sum of counts that overflows.
template <std::signed_integral Integer>
struct nlohmann::adl_serializer<Integer> {
  template <class Json>
  static void from_json(const Json& value, Integer& count) {
    const auto number = value.template get<double>();
    podleap::check_count(number, sizeof(Integer) < sizeof(std::int64_t) ? 30 : 50);
    count = static_cast<Integer>(number);
  }

  template <class Json>
  static void to_json(Json& value, Integer count) {
    nlohmann::to_json(value, count);
  }
};
