// What the stand-in driver offers to a kernel that was compiled for the host.
#pragma once

namespace standin {

/// The driver runs one lane at a time, as a fiber, and switches in these calls.
struct Lane {
  unsigned thread;
  unsigned block;
  unsigned blocks;
  unsigned shared_bytes;
  /// Returns the number of threads for which it holds.
  int (*sync_block)(bool holds);
  /// Waits for the whole warp, and returns what each of its lanes gave.
  const unsigned long long* (*exchange)(unsigned long long value);
  /// Ends the launch with a fault unless the bytes are aligned and inside an allocation.
  void (*check_access)(const void* address, unsigned long bytes, bool is_write);
  /// For an atomic, which may be on shared memory.
  void (*note_write)(const void* address, unsigned long bytes);
  unsigned long long (*nanoseconds)();
};

struct Entry {
  void (*run)(const Lane* lane, const void* argument);
  unsigned long argument_bytes;
};

/// A stand-in cubin is this, and then a shared library of that many bytes.
struct CubinHeader {
  unsigned long long magic = 0x5354'414E'4449'4E31;
  unsigned long long bytes = 0;
};

}  // namespace standin
