#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "python/native/bindings.h"
#include "src/catalogue/tables.h"
#include "src/verify/code_place.h"

namespace atomcheck {
namespace {

// NumPy cannot take a tensor of a type that it lacks, such as bfloat16, so this says where one
// lies.
nb::tuple DescribeDlpack(const nb::ndarray<nb::ro>& array) {
  if (array.device_type() != nb::device::cpu::value)
    throw nb::type_error("this tensor is on a device, and atomcheck takes tensors on the host");
  return nb::make_tuple(reinterpret_cast<uintptr_t>(array.data()),
                        std::vector(array.shape_ptr(), array.shape_ptr() + array.ndim()),
                        std::vector(array.stride_ptr(), array.stride_ptr() + array.ndim()),
                        array.dtype().code, array.dtype().bits);
}

void Translate(const std::exception_ptr& thrown, void*) {
  try {
    std::rethrow_exception(thrown);
  } catch (const InputError& error) {
    const auto* in_code = dynamic_cast<const CodeError*>(&error);
    const nb::object type = nb::module_::import_("atomcheck._errors").attr("InputError");
    const nb::object raised =
        type(Decoded(error.what()), Decoded(in_code ? in_code->place().file : ""),
             error.location().line);
    PyErr_SetObject(type.ptr(), raised.ptr());
  } catch (const OutOfTime& error) {
    PyErr_SetString(PyExc_TimeoutError, error.what());
  }
}

}  // namespace

nb::object Decoded(std::string_view text) {
  return nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

NB_MODULE(_native, module) {  // NOLINT: the macro's own names and copies.
  // Objects that are alive at exit are no leak.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(Translate);
  BindLayout(module);
  BindCommands(module);
  module.def("describe_dlpack", DescribeDlpack, nb::arg("tensor"));
  module.def(
      "shared_bytes_of",
      [](const std::string& arch) { return FindArchitecture(arch).shared_bytes; }, nb::arg("arch"));
}

}  // namespace atomcheck
