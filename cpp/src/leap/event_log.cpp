#include "leap/event_log.hpp"

#include <fstream>
#include <utility>

#include "support/failure.hpp"
#include "support/json.hpp"

namespace podleap {

void EventLog::rewind(std::optional<Mark> mark) {
  file_.reset();
  end_ = std::move(mark);
}

std::optional<double> first_time_in(const std::filesystem::path& path, const std::string& basis) {
  constexpr std::streamsize longest_line = 1 << 20;  // The first event is no leap, so it is short.
  std::string line(longest_line, '\0');
  std::ifstream(path).getline(line.data(), longest_line);
  std::optional<double> time;
  std::ignore = failure_of([&] {
    const Json event = parse_json(line.substr(0, line.find('\0')), path);
    if (event.at("basis") == basis) time = event.at("start").get<double>();
  });
  return time;
}

void EventLog::open(const std::filesystem::path& path) {
  const File file(path, File::Access::write);
  ownership_.emplace(path, path);
  if (end_ && file.size() > end_->length) {
    std::string tail(end_->tail.size(), '\0');
    File(path, File::Access::read)
        .read(end_->length - std::ssize(tail), std::ssize(tail), tail.data());
    if (tail != end_->tail) {
      refuse(
          path,
          " is not the log of the run that the checkpoint is from. Name that log, or a new file.");
    }
    file.truncate(end_->length);
  }
  file_.emplace(path, File::Access::write);
}

void EventLog::write(const std::filesystem::path& path, const Event& event,
                     const std::string& basis) {
  if (!file_) open(path);
  ownership_->check();
  auto rows = nlohmann::ordered_json::array();
  for (auto row = event.coefficients.begin(); row != event.coefficients.end(); row += event.modes)
    rows.emplace_back(std::vector(row, row + event.modes));
  if (rows.empty()) rows.emplace_back(std::vector<double>());
  const nlohmann::ordered_json entry{{"kind", name_of(event.kind)},
                                     {"start", event.start},
                                     {"time", event.time},
                                     {"code", event.code},
                                     {"reason", event.reason},
                                     {"on_probation", event.on_probation},
                                     {"trusted", event.trusted},
                                     {"replay", event.replay},
                                     {"defect", event.defect},
                                     {"distance", event.distance},
                                     {"residual", event.residual},
                                     {"anomaly", event.anomaly},
                                     {"basis", basis},
                                     {"coefficients", std::move(rows)}};
  const std::string line = entry.dump() + '\n';
  constexpr std::size_t tail_bytes = 64;
  const Index length = file_->size();
  if (const auto failure = failure_of([&] { file_->write(length, line); })) {
    file_->truncate(length);  // Half a line would spoil the next one.
    refuse(*failure);
  }
  end_ = {.length = length + std::ssize(line), .tail = line.substr(line.size() - tail_bytes)};
}

}  // namespace podleap
