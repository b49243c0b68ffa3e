// What can be typed where, and a script for each shell that offers it.
#pragma once

#include <string>
#include <vector>

namespace fabricscope::cli::completion {

// What a flag takes, or an operand is.
struct Value {
  enum class Kind { none, text, file, folder, word, word_list };

  Kind kind = Kind::none;
  std::string name;   // "DURATION"
  std::string words;  // the choices, with spaces between them
};

// A flag, an operand or the next word of a command.
struct Offer {
  std::string name;
  std::string help;
  Value value;
  bool repeats = false;
};

// What may follow some words. A place has either commands or operands.
struct Place {
  std::string after;  // "", "topology" or "topology export"
  std::vector<Offer> commands;
  std::vector<Offer> flags;
  std::vector<Offer> operands;
};

std::string for_bash(const std::vector<Place>& places);
std::string for_zsh(const std::vector<Place>& places);
std::string for_fish(const std::vector<Place>& places);

}  // namespace fabricscope::cli::completion
