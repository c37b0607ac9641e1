"""A vector type for kernels, which holds one value for each sample of a tile.

LLVM does not vectorise `exp` or loops this short by itself. A `Vector` is a generic LLVM vector
four registers wide, so one line of a kernel keeps four independent operations in flight on any
CPU. Vectors mix with scalars under `+ - * /`, and `vectors(array)` indexes to them.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike

Vector: TypeAlias = Any

_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
VECTOR_BYTES = 4 * (64 if "+avx512f" in _FEATURES else 32 if "+avx" in _FEATURES else 16)
CACHE_LINE = 64
HAS_MANY_REGISTERS = "+avx512f" in _FEATURES  # Room for eight vectors, not four.


def lanes(dtype: DTypeLike) -> int:
    """How many values of `dtype` a vector holds."""
    return VECTOR_BYTES // np.dtype(dtype).itemsize


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, scalar: Any) -> None:
        self.scalar = scalar
        self.count = VECTOR_BYTES * 8 // scalar.bitwidth
        super().__init__(f"Vector({scalar})")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _VectorType) -> None:
        scalar = manager.lookup(vector.scalar).get_value_type()
        super().__init__(manager, vector, ir.VectorType(scalar, vector.count))


def _vector_among(*operands: Any) -> _VectorType | None:
    """The vector type of an operation whose other operands are the same or scalars."""
    others = {kind for kind in operands if not isinstance(kind, types.Number)}
    found = others.pop() if len(others) == 1 else None
    return found if isinstance(found, _VectorType) else None


def _broadcast(context: Any, builder: Any, value: Any, kind: Any, vector: _VectorType) -> Any:
    if kind == vector:
        return value
    empty = context.get_value_type(vector)(ir.Undefined)
    scalar = context.cast(builder, value, kind, vector.scalar)
    first = builder.insert_element(empty, scalar, cgutils.int32_t(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(cgutils.int32_t, vector.count)(None))


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        vector = signature.return_type
        return emit(builder, *(_broadcast(context, builder, *pair, vector) for pair in pairs))

    return lower


def _define_operator(functions: tuple[Any, Any], emit: Callable[..., Any]) -> None:
    for function in functions:
        type_callable(function)(lambda _: lambda a, b: _vector_among(a, b))
        for pair in (_VectorType,) * 2, (_VectorType, types.Number), (types.Number, _VectorType):
            lower_builtin(function, *pair)(_lowering(emit))


_define_operator((operator.add, operator.iadd), ir.IRBuilder.fadd)
_define_operator((operator.sub, operator.isub), ir.IRBuilder.fsub)
_define_operator((operator.mul, operator.imul), ir.IRBuilder.fmul)
_define_operator((operator.truediv, operator.itruediv), ir.IRBuilder.fdiv)


def _lanewise(emit: Callable[..., Any], *operands: Any) -> Any:
    vector = _vector_among(*operands)
    return vector and (vector(*operands), _lowering(emit))


def _is_double(value: Any) -> bool:
    return isinstance(value.type.element, ir.DoubleType)


def _call_llvm(builder: Any, name: str, *values: Any) -> Any:
    vector = values[0].type
    name = f"llvm.{name}.v{vector.count}f{64 if _is_double(values[0]) else 32}"
    kind = ir.FunctionType(vector, [vector] * len(values))
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _emit_fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return _call_llvm(builder, "fmuladd", a, b, c)


def _emit_where_less(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


def _emit_exp_neg(builder: Any, q: Any) -> Any:
    """exp(-q) = 2ᵏ · 2ᶠ, with k the integer nearest to -q / ln 2 and a Taylor series for 2ᶠ."""
    # The cap keeps even a product of two results clear of the slow denormal range.
    info, degree, cap = (np.finfo("f8"), 12, 300.0) if _is_double(q) else (np.finfo("f4"), 6, 40.0)
    integers = ir.VectorType(ir.IntType(info.bits), q.type.count)

    def constant(value: float, kind: Any = q.type) -> Any:
        return kind([value] * kind.count)

    q = _emit_where_less(builder, constant(cap), q, constant(cap), q)
    # Adding this rounds to an integer, and leaves the biased exponent in the low bits.
    rounder = constant(1.5 * 2.0**info.nmant + info.maxexp - 1)
    to_base_two = constant(-1 / math.log(2))
    rounded = _emit_fma(builder, q, to_base_two, rounder)
    fraction = _emit_fma(builder, q, to_base_two, builder.fsub(rounder, rounded))
    series, *terms = (constant(math.log(2) ** k / math.factorial(k)) for k in range(degree, -1, -1))
    for term in terms:
        series = _emit_fma(builder, series, fraction, term)
    power = builder.shl(builder.bitcast(rounded, integers), constant(info.nmant, integers))
    return builder.fmul(series, builder.bitcast(power, q.type))


def _fold(builder: Any, value: Any, combine: Callable[[Any, Any], Any]) -> Any:
    """Combine the lanes as a fixed tree, so the result never depends on the optimiser."""
    while (half := value.type.count // 2) > 0:
        picks = ir.VectorType(cgutils.int32_t, half)
        low = builder.shuffle_vector(value, value, picks(list(range(half))))
        high = builder.shuffle_vector(value, value, picks(list(range(half, 2 * half))))
        value = combine(low, high)
    return builder.extract_element(value, cgutils.int32_t(0))


def operation(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's `intrinsic`, with a type that mypy can follow."""
    typed: Callable[..., Any] = intrinsic(definition)
    return typed


@operation
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a · b + c, in one instruction where the CPU has it."""
    return _lanewise(_emit_fma, a, b, c)


@operation
def where_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where a < b, `otherwise` in the rest."""
    return _lanewise(_emit_where_less, a, b, then, otherwise)


@operation
def where_equal(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where a = b, `otherwise` in the rest."""

    def emit(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered("==", a, b), then, otherwise)

    return _lanewise(emit, a, b, then, otherwise)


@operation
def minimum(_: Any, a: Any, b: Any) -> Any:
    """The lesser value in each lane."""
    return _lanewise(lambda builder, a, b: _emit_where_less(builder, a, b, a, b), a, b)


@operation
def maximum(_: Any, a: Any, b: Any) -> Any:
    """The greater value in each lane."""
    return _lanewise(lambda builder, a, b: _emit_where_less(builder, b, a, a, b), a, b)


@operation
def exp_neg(_: Any, q: Any) -> Any:
    """exp(-q) for q ≥ 0. It levels off at 4e-18 in float32 and 5e-131 in float64."""
    return _lanewise(_emit_exp_neg, q)


@operation
def logarithm(_: Any, a: Any) -> Any:
    """The natural logarithm, lane by lane, so no faster than scalar code."""
    return _lanewise(lambda builder, a: _call_llvm(builder, "log", a), a)


@operation
def filled(_: Any, like: Any, value: Any) -> Any:
    """A vector of the type that the array `like` holds, with `value` in every lane."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _broadcast(context, builder, values[1], value, like.dtype)

    return like.dtype(like, value), lower


@operation
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes, in float64."""

    def lower(_: Any, builder: Any, __: Any, values: Any) -> Any:
        wide = builder.fpext(values[0], ir.VectorType(ir.DoubleType(), vector.count))
        return _fold(builder, wide, builder.fadd)

    return types.float64(vector), lower


@operation
def lowest(_: Any, vector: Any) -> Any:
    """The least lane."""

    def lower(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return _fold(builder, values[0], lambda a, b: _emit_where_less(builder, a, b, a, b))

    return vector.scalar(vector), lower


def _lane_set(comparison: str, *operands: Any) -> Any:
    if (vector := _vector_among(*operands)) is None:
        return None

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        a, b = (
            _broadcast(context, builder, *pair, vector)
            for pair in zip(values, operands, strict=True)
        )
        bits = builder.bitcast(builder.fcmp_ordered(comparison, a, b), ir.IntType(vector.count))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(*operands), lower


@operation
def lanes_less(_: Any, a: Any, b: Any) -> Any:
    """The lanes where a < b, as the bits of an integer."""
    return _lane_set("<", a, b)


@operation
def lanes_unequal(_: Any, a: Any, b: Any) -> Any:
    """The lanes where a ≠ b, as the bits of an integer."""
    return _lane_set("!=", a, b)


@operation
def first_lane(_: Any, bits: Any) -> Any:
    """The first lane in a set that is not empty. `bits & (bits - 1)` is the set without it."""

    def lower(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.false_bit)

    return types.int64(types.int64), lower


@operation
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to bring `array[index]`, a vector, into the second-level cache."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        vector = builder.gep(
            context.make_array(array)(context, builder, values[0]).data, [values[1]]
        )
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for offset in range(0, VECTOR_BYTES, CACHE_LINE):
            line = cgutils.pointer_add(builder, vector, offset, cgutils.voidptr_t)
            builder.call(function, [line, *map(cgutils.int32_t, (0, 2, 1))])  # Read, L2, data.

    return types.none(array, types.intp), lower


@operation
def align_stack(_: Any) -> Any:
    """For a kernel that leaves `vectors`, which does this too, to its inlined helpers."""
    return types.none(), lambda context, builder, *_: _align_stack(builder.function)


def _align_stack(function: Any) -> None:
    """Or else LLVM spills to unaligned slots, and one across a page can halve a kernel's speed."""
    function.attributes.add("nounwind")  # True anyway; llvmlite writes no alignment on its own.
    function.attributes.alignstack = VECTOR_BYTES // 4


@operation
def vectors(_: Any, array: Any) -> Any:
    """View a C-contiguous array (..., lanes) as an array (...) of vectors."""
    if array.layout != "C":
        return None
    view = types.Array(_VectorType(array.dtype), array.ndim - 1, "C", aligned=False)

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        _align_stack(builder.function)
        source = context.make_array(array)(context, builder, values[0])
        result = context.make_array(view)(context, builder)
        context.populate_array(
            result,
            data=builder.bitcast(source.data, result.data.type),
            shape=cgutils.unpack_tuple(builder, source.shape)[:-1],
            strides=cgutils.unpack_tuple(builder, source.strides)[:-1],
            itemsize=VECTOR_BYTES,
            meminfo=source.meminfo,
        )
        if context.enable_nrt:
            context.nrt.incref(builder, array, values[0])
        return result._getvalue()

    return view(array), lower
