#include "leap/settings.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <ranges>
#include <set>
#include <sstream>
#include <vector>

#include "support/failure.hpp"

#include "store/file.hpp"
#include "support/json.hpp"

namespace podleap {
namespace {

constexpr Index most_settings_bytes = Index{1} << 20;
constexpr Index most_threads = 1024;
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
    if (value != std::floor(value) || value < static_cast<double>(lowest) ||
        value > static_cast<double>(highest)) {
      reject(text("a whole number from ", lowest, " to ", highest));
    }
    return static_cast<Index>(value);
  }

  [[nodiscard]] bool flag() const {
    if (parsed_.is_boolean()) return parsed_;
    if (parsed_ != 0 && parsed_ != 1) reject("true or false");
    return parsed_ == 1;
  }

  [[nodiscard]] std::filesystem::path path() const {
    if (!given_.is_string()) reject("the path of a file");
    return word_.empty() ? "" : std::filesystem::absolute(given_.get<std::string>());
  }

  [[nodiscard]] double positive() const {
    if (number() <= 0) reject("a positive number");
    return number();
  }

  /// A JSON array, or its members as text with commas between them.
  [[nodiscard]] std::vector<Json> list() const {
    if (given_.is_array()) return given_;
    if (!given_.is_string()) return {given_};
    std::vector<Json> members;
    std::istringstream stream(given_.get<std::string>());
    for (std::string member; std::getline(stream >> std::ws, member, ',');)
      members.emplace_back(member.substr(0, member.find_last_not_of(' ') + 1));
    return members;
  }

  [[nodiscard]] std::vector<std::string> names() const {
    const auto members = list();
    if (!std::ranges::all_of(members, &Json::is_string)) reject("a list of names");
    return {members.begin(), members.end()};
  }

  [[nodiscard]] std::vector<double> sorted_numbers() const {
    std::vector<double> numbers;
    for (const Json& member : list()) numbers.push_back(Value(key_, member).number());
    std::ranges::sort(numbers);
    return numbers;
  }

  [[nodiscard]] const std::string& word() const {
    if (word_.empty()) reject("a name");
    return word_;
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
    refuse("setting ", in_quotes(key_), " is ",
           given_.dump(-1, ' ', false, Json::error_handler_t::replace), ", but must be ", wanted,
           ".");
  }

  std::string key_;
  const Json& given_;
  std::string word_;
  Json parsed_;
};

using Setters = std::map<std::string, std::function<void()>>;

Setters setters_of(Resources& resources, const Value& given) {
  return {{"threads", [&] { resources.threads = given.count(1, most_threads); }},
          {"compact_modes", [&] { resources.compact_modes = given.flag(); }},
          {"device", [&] { resources.engine.device = given.word(); }},
          {"precision", [&] {
             resources.engine.precision =
                 given.choice<simd::Precision>({"float32", "int16", "bfloat16"});
           }}};
}

void call_setter(const Setters& setters, const std::string& key) {
  const auto setter = setters.find(lower_case(key));
  if (setter == setters.end()) {
    refuse("there is no setting ", in_quotes(key),
           ". There are: ", joined(std::views::keys(setters), ", "), ".");
  }
  setter->second();
}

}  // namespace

void set_resource(Resources& resources, const std::string& key, const Json& value) {
  const Value given(key, value);
  call_setter(setters_of(resources, given), key);
}

void Settings::set(const std::string& key, const Json& value) {
  const Value given(key, value);
  Setters setters{
      {"interval", [&] { interval = given.positive(); }},
      {"dns_snapshots", [&] { dns_snapshots = given.count(2, most_snapshots); }},
      {"aim",
       [&] { aim = given.choice<Aim>({"auto", "trajectory", "statistics", "steady", "none"}); }},
      {"longest_leap", [&] { longest_leap = given.count(1, most_snapshots); }},
      {"log", [&] { log = given.path(); }},
      {"leap_snapshots", [&] { leap_snapshots = given.count(0, most_snapshots); }},
      {"start", [&] { start = given.number(); }},
      {"noise", [&] { noise = given.flag(); }},
      {"seed", [&] { seed = given.count(0, largest_seed); }},
      {"hand_back", [&] { hand_back = given.choice<HandBack>({"nearest", "modes"}); }},
      {"replay", [&] { replay = given.flag(); }},
      {"replay_tolerance", [&] { replay_tolerance = given.positive(); }},
      {"passengers", [&] { passengers = given.names(); }},
      {"frozen", [&] { frozen = given.names(); }},
      {"stops", [&] { stops = given.sorted_numbers(); }},
      {"tolerance", [&] { tolerance = given.positive(); }},
      {"depth", [&] { depth = given.count(4, 200); }},
      {"learn", [&] { learn = given.flag(); }},
      {"modes", [&] { modes = given.count(1, 1000); }},
      {"learn_snapshots", [&] { learn_snapshots = given.count(16, most_snapshots); }},
      {"stored_snapshots", [&] { stored_snapshots = given.count(6, 4096); }},
      {"period", [&] { period = given.positive(); }},
      {"host_has_polymer", [&] { host_has_polymer = given.flag(); }},
  };
  setters.merge(setters_of(resources, given));
  call_setter(setters, key);
}

std::map<std::string, Json> read_settings(const std::filesystem::path& file) {
  const std::string content = File(file, File::Access::read).read_all(most_settings_bytes);
  std::set<std::string> seen;
  const Json all = parse_json(content, file, [&](const std::string& key) {
    if (!seen.insert(lower_case(key)).second)
      refuse(file, " gives the setting ", in_quotes(key), " twice.");
  });
  if (!all.is_object()) refuse(file, " must hold one JSON object, such as {\"seed\": 1}.");
  return all;
}

}  // namespace podleap
