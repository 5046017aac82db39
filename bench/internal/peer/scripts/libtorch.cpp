// Loops that call libtorch from C++, for calls so small that Python's own cost would hide theirs.
// The Python peer builds this file once, loads it, and times the loops.

#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include <string_view>

namespace {

torch::jit::Stack held;

void hold(const c10::OperatorHandle&, torch::jit::Stack* stack) {
  held = *stack;
  stack->clear();
}

void nothing(const at::Tensor&) {}

c10::OperatorHandle find(const char* name, const char* overload) {
  return c10::Dispatcher::singleton().findSchemaOrThrow(name, overload);
}

template <typename Call>
void repeat(int64_t calls, Call call) {
  for (int64_t i = 0; i < calls; i++) call();
}

}  // namespace

TORCH_LIBRARY(bench, library) { library.def("nothing(Tensor x) -> ()"); }
TORCH_LIBRARY_IMPL(bench, CPU, library) { library.impl("nothing", TORCH_FN(nothing)); }

// Defines an operator in the namespace "hold" that keeps its arguments for the loops below.
// Calling it from Python converts them, and fills in defaults, as for any operator.
extern "C" void define_holder(const char* schema) {
  static auto* library = new torch::Library(torch::Library::DEF, "hold", std::nullopt, __FILE__, __LINE__);
  library->def(schema, torch::CppFunction::makeFromBoxedFunction<&hold>());
}

// Drops the held arguments.
extern "C" void forget() { held.clear(); }

// Calls an operator on the held arguments, through the boxed dispatcher.
extern "C" void call_boxed(const char* name, const char* overload, bool refill, int64_t calls) {
  const auto op = find(name, overload);
  const auto original = refill ? held[0].toTensor().clone() : at::Tensor();
  torch::jit::Stack stack;
  repeat(calls, [&] {
    if (refill) held[0].toTensor().copy_(original);
    stack.assign(held.begin(), held.end());
    op.callBoxed(stack);
    stack.clear();
  });
  if (refill) held[0].toTensor().copy_(original);
}

// Makes one of the calls of the group "dispatch" on the held tensor.
extern "C" void call_small(const char* name, int64_t calls) {
  const std::string_view which = name;
  const at::Tensor x = held[0].toTensor();
  const auto boxed = find("bench::nothing", "");
  const auto typed = boxed.typed<void(const at::Tensor&)>();
  torch::jit::Stack stack;
  const auto call = [&](const c10::OperatorHandle& op) {
    stack.emplace_back(x);
    op.callBoxed(stack);
  };
  if (which == "empty:typed") repeat(calls, [&] { typed.call(x); });
  if (which == "empty:boxed") repeat(calls, [&] { call(boxed); });
  if (which == "empty:name") repeat(calls, [&] { call(find("bench::nothing", "")); });
  if (which == "add:typed") repeat(calls, [&] { x.add(x); });
  if (which == "transpose:typed") repeat(calls, [&] { x.transpose(0, 1); });
  if (which == "unsqueeze:typed") repeat(calls, [&] { x.unsqueeze(0); });
}
