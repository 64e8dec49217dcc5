// The entry points of the projections' code object.
#include "catalog.h"
#include "general.hip"
#include "projection.hip"
#include "quantized_x.hip"

// How each format multiplies.
namespace formats
{
#define FORMAT(name, ...)                                                                          \
    template <int Across>                                                                          \
    using name = __VA_ARGS__
FORMAT(f16, ByStep<::f16, Across>);
FORMAT(bf16, ByStep<::bf16, Across>);
FORMAT(fp8, ByStep<::fp8, Across>);
FORMAT(fp8x32, ByGroup<KeepFp8, Across>);
FORMAT(fp8_f16, ByGroup<WidenFp8<::f16>, Across>);
FORMAT(fp8_bf16, ByGroup<WidenFp8<::bf16>, Across>);
FORMAT(mxfp4_f16, ByGroup<WidenE2m1<::f16>, Across>);
FORMAT(mxfp4_bf16, ByGroup<WidenE2m1<::bf16>, Across>);
FORMAT(int4_f16, ByGroup<WidenInt4<::f16>, Across>);
FORMAT(int4_bf16, ByGroup<WidenInt4<::bf16>, Across>);
FORMAT(any, void);
} // namespace formats

template <template <int> class Format, int TileM, int TileN, int Waves, int Depth>
struct Families {
    template <class Weights, int Teams>
    using Copying =
        Projection<Weights,
                   CopiedX<typename Weights::template X<TileM>, Waves / Teams * CDNA3_WAVE>, TileM,
                   TileN, Teams, Waves / Teams, Depth, true>;

    // The waves divide K.
    static DEVICE auto narrow() { return Copying<Format<TileN / CDNA3_FRAGMENT>, Waves>(); }

    // The waves divide N.
    static DEVICE auto wide() { return Copying<Format<TileN / Waves / CDNA3_FRAGMENT>, 1>(); }

    // The waves divide K, and quantise x.
    static DEVICE auto fused()
    {
        using Weights = Format<TileN / CDNA3_FRAGMENT>;
        using Source = QuantizedX<typename Weights::template X<TileM>, Waves>;
        return Projection<Weights, Source, TileM, TileN, Waves, 1, Depth, false>();
    }

    static DEVICE auto general() { return GeneralProjection<TileM, TileN, Waves>(); }
};

#define DEFINE_KERNEL(family, format, tile_m, tile_n, waves, depth, residents)                     \
    KERNEL((waves) * CDNA3_WAVE, (waves) * (residents) / 4)                                        \
    family##_##format##_##tile_m##x##tile_n(cdna3_projection_params)                               \
    {                                                                                              \
        using Kernel =                                                                             \
            decltype(Families<formats::format, tile_m, tile_n, waves, depth>::family());           \
        static SHARED char lds[Kernel::lds_bytes];                                                 \
        for_each_tile<tile_m>(                                                                     \
            [](const Params &params, const Tile &tile) { Kernel::run(lds, params, tile); });       \
    }
CDNA3_PROJECTION_KERNELS(DEFINE_KERNEL)
