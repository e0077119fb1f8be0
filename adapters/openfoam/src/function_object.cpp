// The function object `podleap`. docs/openfoam.md describes its entries.

#include <cmath>
#include <filesystem>
#include <iomanip>
#include <optional>
#include <podleap/podleap.hpp>
#include <sstream>

#include "OFstream.H"
#include "addToRunTimeSelectionTable.H"
#include "case_fields.hpp"
#include "clock.hpp"
#include "fvMeshFunctionObject.H"

namespace Foam::functionObjects {

namespace fs = std::filesystem;
using podleap::EventKind;

class podleapObject : public fvMeshFunctionObject {
 public:
  TypeName("podleap");

  podleapObject(const word& name, const Time& time, const dictionary& entries)
      : fvMeshFunctionObject(name, time, entries), entries_(entries), clock_(time) {
    log = entries.getOrDefault("log", true);
  }

  bool execute() override {
    return guarded([&] {
      if (!coupler_ && !recorder_) open();
      recorder_ ? record() : couple();
    });
  }

  bool adjustTimeStep() override {
    return guarded([&] {
      if (!coupler_ && !recorder_) open();
      const double now = time_.value(), wanted = time_.deltaTValue();
      clock_->setDeltaT(
          recorder_ ? recorder_->limit_step(now, wanted) : coupler_->limit_step(now, wanted),
          false);
    });
  }

  bool write() override { return true; }

  bool end() override {
    return guarded([&] {
      if (!coupler_) return;
      if (task_ == "settle" && !settled_)
        say("no steady state by t = ", time_.value(), ": ", last_reason_);
      if (task_ != "settle")
        say(leaps_, " leaps covered ", leapt_time_,
            " of the time. The last reason: ", last_reason_);
    });
  }

 private:
  template <class... Parts>
  static void say(const Parts&... parts) {
    ((Info << "podleap: ") << ... << printable(parts)) << endl;
  }
  template <class Part>
  static const Part& printable(const Part& part) {
    return part;
  }
  static const char* printable(const std::string& part) { return part.c_str(); }

  template <class Action>
  bool guarded(const Action& action) {
    if (postProcess) return true;  // No solver is running.

    try {
      action();
    } catch (const podleap::Error& error) {
      if (UPstream::parRun()) {
        // OpenFOAM aborts at once, and a busy launcher then drops what it has not yet passed on.
        Perr << "FATAL in podleap: " << error.what() << Foam::endl;
        Foam::sleep(1);
      }
      FatalErrorIn("podleap") << error.what() << exit(FatalError);
    }
    return true;
  }

  [[nodiscard]] fs::path in_case(const fileName& path) const {
    return fs::path(time_.globalPath()) / std::string(path);
  }
  [[nodiscard]] fs::path own(const char* file) const {
    return in_case("postProcessing") / std::string(name()) / file;
  }
  static MPI_Comm ranks() { return UPstream::parRun() ? MPI_COMM_WORLD : MPI_COMM_NULL; }

  void check_entries() const {
    const wordList known{"type",    "libs",      "task",          "interval",
                         "model",   "recording", "overwrite",     "fields",
                         "polymer", "settings",  "writeForecast", "region",
                         "log",     "enabled",   "timeStart",     "errors"};
    for (const word& key : entries_.toc()) {
      if (!known.contains(key))
        throw podleap::Error("there is no entry \"" + key +
                             "\". The Coupler's settings go into settings { }.");
    }
    if (!wordList{"settle", "learn", "leap", "record"}.contains(task_))
      throw podleap::Error("the task is \"" + task_ +
                           "\", but must be settle, learn, leap or record.");
    if (mesh_.dynamic() || mesh_.changing())
      throw podleap::Error(
          "the mesh moves or changes, but modes and samples belong to one fixed mesh.");
  }

  /// Not in the constructor, whose errors OpenFOAM turns into warnings.
  void open() {
    task_ = entries_.getOrDefault<word>("task", "");
    check_entries();
    if (task_ == "record") {
      podleap::RecorderOptions options;
      options.interval = entries_.get<scalar>("interval");
      options.start = 0;
      options.overwrite = entries_.getOrDefault("overwrite", false);
      options.resume = time_.startTimeIndex() > 0 && !options.overwrite;
      recorder_.emplace(in_case(entries_.getOrDefault<fileName>("recording", "recording")), ranks(),
                        options);
      return;
    }
    if (UPstream::master()) fs::create_directories(own(""));
    coupler_.emplace(task_ == "leap" ? in_case(entries_.get<fileName>("model")) : fs::path(),
                     ranks());
    coupler_->set("start", 0);
    coupler_->set("log", own("log.jsonl").string());
    if (task_ != "leap" || entries_.found("interval"))
      coupler_->set("interval", entries_.get<scalar>("interval"));
    if (task_ == "settle") coupler_->set("aim", "steady");
    for (const entry& setting : entries_.subOrEmptyDict("settings"))
      coupler_->set(setting.keyword(), text_of(setting.stream()));
    checkpoint_.emplace(own("checkpoint"), ranks());
  }

  /// A word, a number, or a list of those with commas between them.
  static std::string text_of(const ITstream& tokens) {
    OStringStream text;
    text.precision(17);
    for (const token& one : tokens) {
      if (one.isPunctuation()) continue;
      if (text.count() > 0) text << ',';
      one.isStringType() ? text << one.stringToken().c_str() : text << one;
    }
    return text.str();
  }

  /// Late, since a scheme makes its old levels only as it steps.
  podleap::foam::CaseFields& fields() {
    if (fields_) return *fields_;
    fields_.emplace(mesh_, entries_);
    if (recorder_) {
      fields_->bind_to(*recorder_);
      fields_->set_points(*recorder_);
    } else {
      fields_->bind_to(*coupler_);
      fields_->bind_to(*checkpoint_);
    }
    return *fields_;
  }

  /// The solver has taken its first step already. Going back to the checkpoint undoes that.
  bool restore() {
    if (time_.startTimeIndex() == 0 || !checkpoint_->exists() ||
        std::abs(checkpoint_->time() - time_.startTime().value()) > time_.deltaTValue() / 2)
      return false;
    std::string task;
    double origin = 0;
    std::istringstream(checkpoint_->notes()) >> task >> origin;
    if (task != task_) return false;
    clock_.count_writes_from(origin);
    fields().read();
    clock_.jump_to(checkpoint_->restore(&*coupler_));
    fields().write();
    say("going on from the checkpoint at t = ", time_.value());
    return true;
  }

  void save() {
    std::ostringstream notes;
    notes << task_ << ' ' << std::setprecision(17) << time_.startTime().value();
    checkpoint_->save(time_.value(), &*coupler_, notes.str());
  }

  void record() {
    if (!recorder_->due(time_.value())) return;
    fields().read();
    recorder_->record(time_.value());
  }

  void couple() {
    const bool restored = !std::exchange(started_, true) && restore();
    const bool due = coupler_->due(time_.value()), written = !restored && time_.writeTime();
    if (due || written) fields().read();
    if (written && coupler_->on_probation()) written_on_probation_.push_back(time_.timePath());
    if (written) save();
    if (written && !coupler_->on_probation()) keep_for_restart({});
    if (due) sample();
  }

  void sample() {
    // OpenFOAM stops at its end time even if a rollback has just gone back from there.
    const podleap::Event& event =
        coupler_->advance(time_.value(), time_.endTime().value() - coupler_->interval() / 2);
    const bool stays_in_time = task_ == "settle";
    clock_.hold_writes(event.on_probation && (event.replay || stays_in_time));
    if (event.overwritten) {
      clock_.jump_to(event.time);
      fields_->write();
      if (event.kind == EventKind::leap) fields_->project_flux();
    }
    if (event.kind == EventKind::leap && !event.replay) leap_ = {event.start, event.time};
    if (event.kind == EventKind::rollback) {
      for (const fileName& folder : written_on_probation_) rmDir(folder);
    }
    if (event.kind == EventKind::commit && !stays_in_time) commit();
    if (!event.on_probation) written_on_probation_.clear();
    if (event.kind == EventKind::settled && !std::exchange(settled_, true)) {
      clock_->writeAndEnd();
      say("settled at t = ", time_.value());
    }
    report(event);
    if (coupler_->models_learnt() > std::exchange(models_saved_, coupler_->models_learnt()))
      coupler_->save_model(own("model"), true);
  }

  void commit() {
    ++leaps_;
    leapt_time_ += leap_.second - leap_.first;
    const auto times = clock_.write_times(leap_.first, leap_.second);
    if (times.empty()) return;
    // First the solver's own state, so that a restart never begins from a forecast.
    const double now = time_.value();
    if (!time_.writeTime()) {
      clock_->writeNow();
      save();
      keep_for_restart(time_.timePath());
    }
    if (!entries_.getOrDefault("writeForecast", true)) return;
    for (const double time : times) {
      clock_.jump_to(time);
      fields_->write_forecast(*coupler_, time);
      OFstream(time_.timePath() / "podleap.forecast")()
          << "These fields are a forecast, made of the modes alone." << nl;
    }
    clock_.jump_to(now);
    fields_->write();
  }

  /// A folder that was written out of turn is needed only until there is a later one.
  void keep_for_restart(const fileName& folder) {
    const fileName older = std::exchange(out_of_turn_, folder);
    if (!older.empty()) rmDir(older);
  }

  void report(const podleap::Event& event) {
    const bool news = std::exchange(last_code_, event.code) != event.code;
    last_reason_ = event.reason;
    if (!log) return;
    if (task_ == "settle" && std::isfinite(event.distance)) {
      say(event.reason, "; the distance left is about ", event.distance);
    } else if (event.kind == EventKind::leap && !event.replay) {
      say("leap from t = ", event.start, " to ", event.time);
    } else if (news) {
      say(event.reason);
    }
  }

  dictionary entries_;
  word task_;
  podleap::foam::Clock clock_;
  std::optional<podleap::foam::CaseFields> fields_;
  std::optional<podleap::Recorder> recorder_;
  std::optional<podleap::Coupler> coupler_;
  std::optional<podleap::Checkpoint> checkpoint_;
  std::pair<double, double> leap_;
  fileNameList written_on_probation_;
  fileName out_of_turn_;
  std::string last_code_, last_reason_;
  bool settled_ = false, started_ = false;
  int leaps_ = 0, models_saved_ = 0;
  double leapt_time_ = 0;
};

defineTypeNameAndDebug(podleapObject, 0);
addToRunTimeSelectionTable(functionObject, podleapObject, dictionary);

}  // namespace Foam::functionObjects
