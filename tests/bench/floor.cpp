// The least that reading counter files can cost: a bare loop, with no parsing and no output.
//
// usage: bench-floor < PATHS      prints the median CPU seconds of a round, opened and kept
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <iostream>
#include <string>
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
double median_cpu_seconds(Round round) {
  std::array<double, 7> taken{};
  for (double& seconds : taken) {
    sleep(1);  // NOLINT(concurrency-mt-unsafe): there is one thread
    const std::clock_t start = std::clock();
    round();
    seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  }
  std::ranges::sort(taken);
  return taken[taken.size() / 2];
}

}  // namespace

int main() {
  std::vector<std::string> paths;
  for (std::string path; std::getline(std::cin, path);) paths.push_back(path);
  std::array<char, 32> buffer{};

  std::cout << median_cpu_seconds([&] {
    for (const std::string& path : paths) {
      const int file = open_file(path);
      checked(read(file, buffer.data(), buffer.size()));
      close(file);
    }
  }) << '\n';

  if (static_cast<long>(paths.size()) + 16 > sysconf(_SC_OPEN_MAX)) return 0;
  std::vector<int> files(paths.size());
  std::ranges::transform(paths, files.begin(), open_file);
  std::cout << median_cpu_seconds([&] {
    for (const int file : files) checked(pread(file, buffer.data(), buffer.size(), 0));
  }) << '\n';
}
