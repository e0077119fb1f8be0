#include "coupling/event_log.hpp"

#include <algorithm>
#include "parallel/json.hpp"

namespace podleap {

void EventLog::rewind(std::optional<Index> length) {
  file_.reset();
  length_ = length;
}

void EventLog::write(const std::filesystem::path& path, const Event& event, Index modes) {
  if (path.empty()) return;
  if (file_ && path != path_) rewind({});
  if (!file_) {
    const File& file = file_.emplace(path_ = path, File::Access::write);
    length_ = std::min(length_.value_or(file.size()), file.size());
    file.truncate(*length_);
  }
  auto rows = nlohmann::ordered_json::array();
  for (auto row = event.coefficients.begin(); row != event.coefficients.end(); row += modes) {
    rows.emplace_back(std::vector(row, row + modes));
  }
  const nlohmann::ordered_json entry{{"kind", name_of(event.kind)},
                                     {"start", event.start},
                                     {"time", event.time},
                                     {"reason", event.reason},
                                     {"on_probation", event.on_probation},
                                     {"trusted", event.trusted},
                                     {"residual", event.residual},
                                     {"anomaly", event.anomaly},
                                     {"coefficients", std::move(rows)}};
  const std::string line = entry.dump() + '\n';
  const Index end = length_.value_or(0);
  file_->write(end, line);
  length_ = end + std::ssize(line);
}

}  // namespace podleap
