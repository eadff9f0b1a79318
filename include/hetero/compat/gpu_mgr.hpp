// An L0Manager that is also HDK's GpuMgr.
#pragma once

#include <hetero/compat/manager.hpp>

namespace hetero::detail {

/// An interface whose `getPlatform` gives an enumeration that has `L0`.
template <class Interface>
concept GpuInterface = requires(const Interface& manager) { decltype(manager.getPlatform())::L0; };

}  // namespace hetero::detail

// NOLINTBEGIN(readability-identifier-naming,portability-template-virtual-member-function): existing code has the names
// NOLINTBEGIN(modernize-use-override,bugprone-derived-method-shadowing-base-method): HDK's versions differ in their
// members
namespace l0 {

/// `std::make_unique<l0::ManagerAs<GpuMgr>>()` is a `GpuMgr` and an `L0Manager`, and `dynamic_cast` leads from one to
/// the other. Safe from any thread.
template <hetero::detail::GpuInterface Interface>
class ManagerAs : public Interface, public L0Manager {
  using Platform = decltype(std::declval<const Interface&>().getPlatform());
  using Byte = std::int8_t;

 public:
  using L0Manager::L0Manager;

  /// Always `L0`.
  Platform getPlatform() const { return Platform::L0; }

  ///@{
  /// As in HDK, the loader's copies block, and no memory has to be pinned for them.
  bool canLoadAsync() const { return false; }
  void copyHostToDeviceAsyncIfPossible(Byte* to, const Byte* from, std::size_t bytes, int device) {
    copyHostToDevice(to, from, bytes, device);
  }
  void pinMemory(void* /*memory*/, std::size_t /*bytes*/, int device) { setContext(device); }
  ///@}

  ///@{
  /// That of `L0Manager`, with the interface's parameters.
  void copyHostToDevice(Byte* to, const Byte* from, std::size_t bytes, int device) {
    L0Manager::copyHostToDevice(to, from, bytes, device);
  }
  void copyHostToDeviceAsync(Byte* to, const Byte* from, std::size_t bytes, int device) {
    L0Manager::copyHostToDeviceAsync(to, from, bytes, device);
  }
  void copyDeviceToHost(Byte* to, const Byte* from, std::size_t bytes, int device) {
    L0Manager::copyDeviceToHost(to, from, bytes, device);
  }
  void copyDeviceToDevice(Byte* to, Byte* from, std::size_t bytes, int to_device, int from_device) {
    L0Manager::copyDeviceToDevice(to, from, bytes, to_device, from_device);
  }
  void zeroDeviceMem(Byte* memory, std::size_t bytes, int device) { L0Manager::zeroDeviceMem(memory, bytes, device); }
  void setDeviceMem(Byte* memory, unsigned char value, std::size_t bytes, int device) {
    L0Manager::setDeviceMem(memory, value, bytes, device);
  }
  Byte* allocateDeviceMem(std::size_t bytes, int device) { return L0Manager::allocateDeviceMem(bytes, device); }
  void freeDeviceMem(Byte* memory) { L0Manager::freeDeviceMem(memory); }
  void synchronizeStream(int device) { L0Manager::synchronizeStream(device); }
  void synchronizeDevices() const { L0Manager::synchronizeDevices(); }
  void setContext(int device) const { L0Manager::setContext(device); }
  int getDeviceCount() const { return L0Manager::getDeviceCount(); }
  std::size_t getTotalMem(int device) const { return L0Manager::getTotalMem(device); }
  std::uint32_t getMaxBlockSize() const { return L0Manager::getMaxBlockSize(); }
  std::int8_t getSubGroupSize() const { return L0Manager::getSubGroupSize(); }
  std::uint32_t getGridSize() const { return L0Manager::getGridSize(); }
  std::uint32_t getMinEUNumForAllDevices() const { return L0Manager::getMinEUNumForAllDevices(); }
  bool hasSharedMemoryAtomicsSupport() const { return L0Manager::hasSharedMemoryAtomicsSupport(); }
  bool hasFP64Support() const { return L0Manager::hasFP64Support(); }
  std::size_t getMinSharedMemoryPerBlockForAllDevices() const {
    return L0Manager::getMinSharedMemoryPerBlockForAllDevices();
  }
  ///@}
};

}  // namespace l0
// NOLINTEND(modernize-use-override,bugprone-derived-method-shadowing-base-method)
// NOLINTEND(readability-identifier-naming,portability-template-virtual-member-function)
