// Getting a document ready to run.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "sim/machine.h"
#include "src/base/files.h"
#include "src/document/document.h"
#include "src/verify/report.h"

namespace atomcheck {

// Values for symbols, and for "NAME.address" and "shared.stage".
using Settings = std::map<std::string, int64_t>;
// Without the placements.
Settings SymbolValues(Settings settings);

// Reads a document with every symbol set but the `swept` ones, or throws to ask for those missing.
Document ReadConcrete(std::string_view text, const std::string& architecture,
                      const Settings& settings, const std::vector<std::string>& swept = {});

Program Place(const Document& document, const Settings& settings,
              int64_t least_register_file_bytes = 0);

// What would keep the hardware from running a placed program to its end.
struct Fault {
  Consequence consequence;
  Finding finding;
};
std::vector<Fault> FindFaults(const Program& program);

// A file for a tensor or a space.
struct Input {
  std::string name;
  Reader file;
};

class Simulation {
 public:
  // If the document still has symbols, a block runs for each of their values.
  Simulation(const Document& document, const Settings& settings, std::vector<Input> inputs);
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;

  const Program& program() const { return program_; }
  const std::vector<Fault>& faults() const { return faults_; }

  // Origins are kept unless the program is large.
  bool tracks_origins() const { return tracks_origins_; }

  // Reads the inputs, so it runs only once; and only if there are no faults.
  void Run(const std::function<void(int64_t blocks_done)>& on_progress = {});
  const Machine& machine() const { return machine_.value(); }
  // Where the run may not have taken a file as it was meant.
  const std::vector<std::string>& doubts() const { return doubts_; }

  // Throws unless `name` is a tensor or a space.
  void CheckName(const std::string& name) const;
  void Save(const std::string& name, bool as_npy, const ByteSink& write) const;

 private:
  Images InitialImages();
  void DoubtShortImage(const Tensor& source);
  Input* InputFor(std::string_view name);

  std::vector<Input> inputs_;
  Program program_;
  std::vector<Fault> faults_;
  std::vector<std::string> doubts_;
  Bytes loaded_registers_;
  BySpace<std::optional<int64_t>> loaded_bytes_;
  bool tracks_origins_ = false;
  std::optional<Machine> machine_;
};

}  // namespace atomcheck
