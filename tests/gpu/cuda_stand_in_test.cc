// Cases that need to see inside the driver, or need its two devices, so only the stand-in can run them.
#include "gpu/cuda_fixture.h"
#include "gpu/stand_in/stand_in.h"

namespace {

int device_of_task(const Runtime& runtime) {
  const auto body = [] {
    int device = -1;
    cudaGetDevice(&device);
    return device;
  };
  return runtime.gpu(0).spawn("which", body).get();
}

}  // namespace

TEST_CASE("the system memory is pinned until shutdown, if it is within the setting") {
  SKIP_IF(lack_of_gpus());
  // This keeps the context alive, whose end would unpin the memory anyway.
  const CudaInt held(CudaInt::DEVICE);
  const char* address = nullptr;
  {
    const CapturedStderr errors;
    Config config = gpu_config();
    config.gpu_pinned_size = config.memory_size + mebibyte;
    Runtime runtime(config);
    const InstanceLayout layout{Rect::of_size(mebibyte), {Field::of<char>(0)}};
    const RegionInstance on_host = runtime.memory().create_instance("on the host", layout);
    const RegionInstance on_gpu = runtime.gpu_memory(0).create_instance("on the GPU", layout);
    address = &AffineAccessor<char>(on_host, 0)[0];
    Transfer(layout.bounds).copy({on_host, 0}, {on_gpu, 0}).launch("in").wait();
    CHECK((stand_in::is_pinned(address) && stand_in::is_pinned(address + mebibyte - 1)));
    const RegionInstance beyond = runtime.create_memory(2 * mebibyte).create_instance("beyond", layout);
    Transfer(layout.bounds).copy({on_gpu, 0}, {beyond, 0}).launch("out").wait();
    CHECK_FALSE(stand_in::is_pinned(&AffineAccessor<char>(beyond, 0)[0]));
    CHECK_THAT(errors.text(), mentions("gpu_pinned_size"));
  }
  CHECK_FALSE(stand_in::is_pinned(address));
}

TEST_CASE("a body resumes on its own device, whichever another task has chosen meanwhile") {
  SKIP_IF(lack_of_gpus(2));
  const Runtime runtime(gpu_config());
  const auto body = [&] {
    runtime.gpu(0).spawn("other", [] { cudaSetDevice(1); }).wait();
    int device = -1;
    cudaGetDevice(&device);
    return device;
  };
  CHECK(runtime.gpu(0).spawn("waits", body).get() == 0);
}

// These two are hidden, and run by their tags in processes of their own: the driver reads its list once.
TEST_CASE("the ranks of a host take its devices in turn", "[.local-rank]") {
  unsetenv("CUDA_VISIBLE_DEVICES");
  const ScopedVariable rank("OMPI_COMM_WORLD_LOCAL_RANK", "1");
  SKIP_IF(lack_of_gpus(2));
  const Runtime runtime(gpu_config());
  CHECK(device_of_task(runtime) == 1);
  CHECK(runtime.gpu_info(0).name == "Stand-in GPU 1");
}

TEST_CASE("a rank whose launcher has listed its devices takes the first", "[.visible-devices]") {
  const ScopedVariable devices("CUDA_VISIBLE_DEVICES", "1,0");
  const ScopedVariable rank("OMPI_COMM_WORLD_LOCAL_RANK", "1");
  SKIP_IF(lack_of_gpus(2));
  const Runtime runtime(gpu_config());
  CHECK(device_of_task(runtime) == 0);
  CHECK(runtime.gpu_info(0).name == "Stand-in GPU 1");
}
