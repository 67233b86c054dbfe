#include "platform/io/pcd.hpp"

#include "tests/fuzz/target.hpp"

using namespace pipeline_runtime;

void fuzz(const std::string& bytes) { io::decode_pcd(bytes, {.shape = {100'000, 2}, .columns = {"x", "y"}}, "a.pcd"); }
