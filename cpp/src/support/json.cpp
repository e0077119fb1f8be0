#include "support/json.hpp"

#include <cmath>

#include "support/failure.hpp"

namespace podleap {

Json parse_json(const std::string& content, const std::filesystem::path& origin,
                const std::function<void(const std::string&)>& on_key) {
  constexpr int deepest_nesting = 32;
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

void check_count(double number, int bits) {
  if (std::abs(number) <= std::ldexp(1, bits) && number == std::floor(number)) return;
  refuse("the manifest gives ", number, " for a count. Restore the folder from a copy.");
}

}  // namespace podleap
