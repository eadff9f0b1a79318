// Sets an environment variable for a scope. No other thread may be reading the environment.
#pragma once

#include <cstdlib>
#include <optional>
#include <string>

namespace test {

// NOLINTBEGIN(concurrency-mt-unsafe): see above
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value) : name_{name} {
    if (const char* old = std::getenv(name)) {
      old_ = old;
    }
    setenv(name, value.c_str(), 1);
  }

  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { old_ ? setenv(name_, old_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> old_;
};
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace test
