// Measures what a trap costs, by probing the daemon itself. That differs tenfold between machines,
// and twofold on one as its cores get busy.
#pragma once

#include "collectors/flows/program.hpp"

namespace fabricscope::flows {

class Calibrator {
 public:
  // Sets the program's trap costs for the first time.
  static Result<Calibrator> start(Program& program);

  // Moves them a part of the way to what they are now.
  void refresh(double part = 0.3);

 private:
  Calibrator(Program& program, gate& meter) : program_(&program), meter_(&meter) {}

  Duration charged() const;
  Duration undercharge(void (*function)()) const;

  Program* program_;
  gate* meter_;
  Links links_;
};

}  // namespace fabricscope::flows
