// The least that reading counter files can cost: a bare loop, with no parsing and no output.
//
// usage: bench-floor opened|kept ROUNDS < PATHS      prints the mean CPU seconds of a round
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <iostream>
#include <string>
#include <string_view>
#include <vector>

namespace {

ssize_t checked(ssize_t returned) {
  if (returned >= 0) return returned;
  std::perror("bench-floor");
  std::_Exit(1);
}

int open_file(const std::string& path) {
  return static_cast<int>(checked(open(path.c_str(), O_RDONLY)));
}

// A second apart, like the daemon's passes, so that the caches are as cold.
template <class Round>
double mean_cpu_seconds(int rounds, Round round) {
  std::clock_t spent = 0;
  for (int done = 0; done < rounds; ++done) {
    sleep(1);  // NOLINT(concurrency-mt-unsafe): there is one thread
    spent -= std::clock();
    round();
    spent += std::clock();
  }
  return static_cast<double>(spent) / CLOCKS_PER_SEC / rounds;
}

}  // namespace

int main(int count, char** words) {
  if (count != 3) return 2;
  const auto rounds = static_cast<int>(std::strtol(words[2], nullptr, 10));
  std::vector<std::string> paths;
  for (std::string path; std::getline(std::cin, path);) paths.push_back(path);
  std::array<char, 32> buffer{};

  if (words[1] == std::string_view("opened")) {
    std::cout << mean_cpu_seconds(rounds, [&] {
      for (const std::string& path : paths) {
        const int file = open_file(path);
        checked(read(file, buffer.data(), buffer.size()));
        close(file);
      }
    }) << '\n';
    return 0;
  }

  if (static_cast<long>(paths.size()) + 16 > sysconf(_SC_OPEN_MAX)) return 0;
  std::vector<int> files(paths.size());
  std::ranges::transform(paths, files.begin(), open_file);
  std::cout << mean_cpu_seconds(rounds, [&] {
    for (const int file : files) checked(pread(file, buffer.data(), buffer.size(), 0));
  }) << '\n';
}
