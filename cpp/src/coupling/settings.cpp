#include "coupling/settings.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <vector>

#include "parallel/failure.hpp"

namespace podleap {
namespace {

using Json = nlohmann::json;

constexpr Index longest_stretch = 1'000'000;
constexpr Index largest_seed = Index{1} << 53;

std::string lower_case(std::string word) {
  for (char& letter : word) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return word;
}

/// One value for one key, read as the type that the key needs.
class Value {
 public:
  Value(std::string key, const Json& given) : key_(std::move(key)), given_(given) {
    // Command lines and C hosts give everything as text.
    if (given.is_string()) word_ = lower_case(given);
    parsed_ = given.is_string() ? Json::parse(word_, nullptr, false) : given;
  }

  [[nodiscard]] double number() const {
    if (!parsed_.is_number() || !std::isfinite(parsed_.get<double>())) reject("a number");
    return parsed_;
  }

  [[nodiscard]] Index count(Index lowest, Index highest) const {
    const double value = parsed_.is_number() ? parsed_.get<double>() : -1;
    if (value != std::floor(value) || value < static_cast<double>(lowest) || value > static_cast<double>(highest)) {
      reject(text("a whole number from ", lowest, " to ", highest));
    }
    return static_cast<Index>(value);
  }

  [[nodiscard]] bool flag() const {
    if (parsed_.is_boolean()) return parsed_;
    if (parsed_ != 0 && parsed_ != 1) reject("true or false");
    return parsed_ == 1;
  }

  /// `words` are in the order of the enumerators.
  template <class Enum>
  [[nodiscard]] Enum choice(const std::vector<std::string>& words) const {
    const auto found = std::ranges::find(words, word_);
    if (found == words.end()) reject(joined(words, " or "));
    return static_cast<Enum>(found - words.begin());
  }

 private:
  [[noreturn]] void reject(const std::string& wanted) const {
    refuse("setting ", in_quotes(key_), " is ", given_.dump(), ", but must be ", wanted, ".");
  }

  std::string key_;
  const Json& given_;
  std::string word_;
  Json parsed_;
};

}  // namespace

void Settings::set(const std::string& key, const Json& value) {
  const Value given(key, value);
  const std::map<std::string, std::function<void()>> setters{
      {"dns_snapshots", [&] { dns_snapshots = given.count(1, longest_stretch); }},
      {"leap_snapshots", [&] { leap_snapshots = given.count(0, longest_stretch); }},
      {"start", [&] { start = given.number(); }},
      {"noise", [&] { noise = given.flag(); }},
      {"seed", [&] { seed = given.count(0, largest_seed); }},
      {"hand_back", [&] { hand_back = given.choice<HandBack>({"nearest", "modes"}); }},
      {"host_has_polymer", [&] { host_has_polymer = given.flag(); }},
  };
  const auto setter = setters.find(lower_case(key));
  if (setter == setters.end()) {
    std::vector<std::string> keys;
    keys.reserve(setters.size());
    for (const auto& known : setters) keys.push_back(known.first);
    refuse("there is no setting ", in_quotes(key), ". There are: ", joined(keys, ", "), ".");
  }
  setter->second();
}

}  // namespace podleap
