// Memory that ends against unreadable pages, so that a kernel which runs over crashes.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

class Guarded {
 public:
  explicit Guarded(size_t size) : bytes(size), usable_((size + getpagesize() - 1) / getpagesize() * getpagesize()) {
    pages_ = static_cast<char*>(mmap(nullptr, usable_ + guardBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    if (pages_ == MAP_FAILED || mprotect(pages_, usable_, PROT_READ | PROT_WRITE)) abort();
    start = pages_ + usable_ - bytes;
  }
  Guarded(const Guarded&) = delete;
  ~Guarded() { munmap(pages_, usable_ + guardBytes); }

  char* start;
  const size_t bytes;

 private:
  static constexpr size_t guardBytes = 1 << 20;
  const size_t usable_;
  char* pages_;
};
