#include "gate.h"

#include "common/operations.h"
#include "core/error.h"

/* By ABI minor version. */
static const gemmrt_features last_features[GEMMRT_ABI_MINOR + 1] = {GEMMRT_FEATURE_SILU_MUL,
                                                                    GEMMRT_FEATURE_GROUP_OF_ROW};

static gemmrt_status gate(const gemmrt_plugin *plugin, uint32_t needed, const char *kind,
                          const char *name)
{
    if (plugin->abi_minor >= needed) {
        return GEMMRT_OK;
    }
    return FAIL(GEMMRT_UNSUPPORTED,
                "plugin %s was built for ABI %d.%u, and %s %s came with ABI %d.%u; use a newer "
                "plugin or another device",
                plugin->name, GEMMRT_ABI_MAJOR, plugin->abi_minor, kind, name, GEMMRT_ABI_MAJOR,
                needed);
}

static gemmrt_status gate_dtype(const gemmrt_plugin *plugin, gemmrt_dtype dtype)
{
    return gate(plugin, format_of(dtype)->abi_minor, "the dtype", format_of(dtype)->name);
}

static gemmrt_status gate_flags(const gemmrt_plugin *plugin, const struct flag *flag, uint32_t bits)
{
    for (; flag->name; flag++) {
        TRY(gate(plugin, bits & flag->bit ? flag->abi_minor : 0, "the flag", flag->name));
    }
    return GEMMRT_OK;
}

gemmrt_status gate_query(const gemmrt_plugin *plugin, gemmrt_operation operation,
                         gemmrt_dtype dtype)
{
    const struct operation_facts *facts = operation_of(operation);
    TRY(gate(plugin, facts->abi_minor, "the operation", facts->name));
    return gate_dtype(plugin, dtype);
}

gemmrt_status gate_fields(const gemmrt_plugin *plugin, const struct sized_type *type,
                          const void *ours)
{
    for (size_t offset = type->first_size; offset < type->size; offset++) {
        if (((const unsigned char *)ours)[offset] != 0) {
            return gate(plugin, GEMMRT_ABI_MINOR, "a field that is set in", type->name);
        }
    }
    return GEMMRT_OK;
}

gemmrt_status gate_problem(const gemmrt_plugin *plugin, const struct problem *problem)
{
    const struct operation *operation = problem->operation;
    TRY(gate_query(plugin, operation->kind, problem->dtype));
    TRY(gate_flags(plugin, operation->flags, second_field(&problem->desc)));
    TRY(gate_flags(plugin, plan_flags, problem->options.flags));
    for (size_t i = 0; i < operation->operand_count; i++) {
        const struct operand *operand = &operation->operands[i];
        if (operand->traits & (IS_MATRIX | IS_SCALE)) {
            TRY(gate_dtype(plugin, *(const gemmrt_dtype *)layout_of(operand, &problem->desc)));
        }
    }
    TRY(gate_fields(plugin, &operation->desc_type, &problem->desc));
    return gate_fields(plugin, &options_type, &problem->options);
}

gemmrt_status gate_claims(const char *device, gemmrt_features supported, gemmrt_features asked)
{
    gemmrt_features lacking = asked & ~supported & ~(2 * last_features[0] - 1);
    return lacking
               ? FAIL(GEMMRT_UNSUPPORTED, "%s lacks the feature %s for this operation and dtype",
                      device, gemmrt_feature_name(lacking & -lacking))
               : GEMMRT_OK;
}

gemmrt_features features_known_to(const gemmrt_plugin *plugin)
{
    return 2 * last_features[min(plugin->abi_minor, GEMMRT_ABI_MINOR)] - 1;
}
