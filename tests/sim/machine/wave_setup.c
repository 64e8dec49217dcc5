#include "machine/wave_setup.h"

#include "isa/bit_math.h"

#include <stdio.h>

/* The dispatch packet follows the arguments in one allocation. */
enum { PACKET_OFFSET = MAX_ARGUMENT_BYTES + 64, PACKET_BYTES = 64 };
enum { ROUND_TO_EVEN_WITH_SUBNORMALS = 0xF0, PRELOAD_HEADER_BYTES = 256 };

static allocation *arguments;

static uint32_t bits(uint32_t word, int first, int count)
{
    return word >> first & (uint32_t)low_bits((uint64_t)count);
}

uint32_t allocated_vector_registers(const kernel *k)
{
    return 8 * (bits(k->descriptor.rsrc1, 0, 6) + 1);
}

static void check_register_use(const kernel *k)
{
    int total = (int)allocated_vector_registers(k);
    int vgprs = LESSER(4 * ((int)bits(k->descriptor.rsrc3, 0, 6) + 1), total);
    for (size_t i = 0; i < k->code.count; i++) {
        const instruction *in = &k->code.instructions[i];
        for (int t = 0; t < in->touched_count; t++) {
            int reg = in->touched[t];
            if (reg >= (reg >= REG_A0 ? REG_A0 + total - vgprs : REG_V0 + vgprs)) {
                raise_fault(NULL, SIM_FAULT_BOUNDS, "`%s` exceeds the %d VGPRs and %d AGPRs",
                            in->text, vgprs, total - vgprs);
            }
        }
    }
}

/* Firmware that preloads arguments enters past a header that is there for firmware that cannot. */
static void decode_kernel(kernel *k)
{
    size_t skipped = k->descriptor.preload ? LESSER(k->code_size, (size_t)PRELOAD_HEADER_BYTES) : 0;
    size_t start = k->code_offset + skipped;
    if (!decode_program(k->image->bytes + start, k->code_size - skipped, k->image->address + start,
                        &k->code)) {
        raise_fault(NULL, SIM_FAULT_OPCODE, "LLVM's gfx942 disassembler cannot be started");
    }
}

/* False for the runtime's services, such as printf, which stay undefined. */
static bool hidden_value(const dispatch *launch, const char *name, uint64_t *value)
{
    int axis = name[strlen(name) - 1] - 'x';
    bool has_axis = axis >= 0 && axis < 3;
    *value = 0;
    if (strstr(name, "block_count") && has_axis) {
        *value = launch->grid[axis];
    } else if (strstr(name, "group_size") && has_axis) {
        *value = launch->block[axis];
    } else if (strstr(name, "grid_dims")) {
        *value = 3;
    } else if (strstr(name, "dynamic_lds_size")) {
        *value = launch->dynamic_lds_bytes;
    } else {
        return strstr(name, "remainder") || strstr(name, "global_offset");
    }
    return true;
}

static void write_arguments(const dispatch *launch)
{
    const kernel *k = launch->kernel;
    memory_forget(arguments);
    for (const kernel_argument *a = k->arguments; a < k->arguments + k->argument_count; a++) {
        uint64_t value;
        if (strncmp(a->kind, "hidden_", 7) != 0) {
            memory_write(arguments, a->offset, a->size, launch->arguments + a->offset);
        } else if (hidden_value(launch, a->kind, &value)) {
            memory_write(arguments, a->offset, LESSER(a->size, sizeof value), &value);
        }
    }
    for (size_t axis = 0; axis < 3; axis++) {
        uint16_t size = (uint16_t)launch->block[axis];
        uint32_t threads = launch->block[axis] * launch->grid[axis];
        memory_write(arguments, PACKET_OFFSET + 4 + 2 * axis, sizeof size, &size);
        memory_write(arguments, PACKET_OFFSET + 12 + 4 * axis, sizeof threads, &threads);
    }
}

void prepare_launch(const dispatch *launch)
{
    kernel *k = launch->kernel;
    if (!k->code.instructions) {
        decode_kernel(k);
    }
    if (k->code.unknown[0]) {
        raise_fault(NULL, SIM_FAULT_OPCODE, "unknown instructions:%s", k->code.unknown);
    }
    if (bits(k->descriptor.rsrc1, 12, 8) != ROUND_TO_EVEN_WITH_SUBNORMALS) {
        raise_fault(NULL, SIM_FAULT_OPCODE,
                    "only rounding to nearest even, with subnormals, is modelled");
    }
    check_register_use(k);
    arguments = arguments ? arguments : memory_allocate(PACKET_OFFSET + PACKET_BYTES);
    if (!arguments) {
        raise_fault(NULL, SIM_FAULT_BOUNDS, "the host has no memory for the arguments");
    }
    arguments->internal = true;
    write_arguments(launch);
}

static void define(wave *w, int reg, uint64_t value, int count)
{
    for (int i = 0; i < count; i++) {
        w->registers.s[reg + i] = (uint32_t)(value >> 32 * i);
        w->state[reg + i] = 0;
    }
}

/* Those that the kernel asks for are packed in this order. The ones not set here stay undefined. */
static void set_user_registers(wave *w, const kernel_descriptor *descriptor)
{
    enum { DISPATCH_POINTER = 1, ARGUMENT_POINTER = 3 };
    static const int widths[] = {4, 2, 2, 2, 2, 2, 1};
    int reg = 0;
    for (int i = 0; i < (int)COUNT_OF(widths); i++) {
        if (!bits(descriptor->properties, i, 1)) {
            continue;
        }
        if (i == DISPATCH_POINTER || i == ARGUMENT_POINTER) {
            define(w, reg, arguments->address + (i == DISPATCH_POINTER ? PACKET_OFFSET : 0), 2);
        }
        reg += widths[i];
    }
    for (size_t i = 0; i < bits(descriptor->preload, 0, 7); i++) {
        uint32_t value[2];
        memory_read(arguments, 4 * (bits(descriptor->preload, 7, 9) + i), 4, (uint8_t *)&value[0],
                    (uint8_t *)&value[1]);
        deliver_scalar(w, reg++, value[0], value[1]);
    }
}

static void set_ids(wave *w, const dispatch *launch)
{
    const uint32_t *block = launch->block;
    uint32_t rsrc2 = launch->kernel->descriptor.rsrc2;
    int reg = (int)bits(rsrc2, 1, 5);
    uint64_t rest = w->group->id;
    for (int axis = 0; axis < 3; rest /= launch->grid[axis++]) {
        if (bits(rsrc2, 7 + axis, 1)) {
            define(w, reg++, rest % launch->grid[axis], 1);
        }
    }
    for (uint32_t lane = 0; lane < LANES; lane++) {
        uint32_t thread = w->index * LANES + lane;
        w->registers.v[0].u[lane] = thread % block[0] | (thread / block[0] % block[1]) << 10 |
                                    (thread / block[0] / block[1]) << 20;
    }
    w->state[REG_V0] = 0;
    define(w, REG_EXEC, low_bits(block[0] * block[1] * block[2] - w->index * LANES), 2);
}

void start_wave(const dispatch *launch, workgroup *group, uint32_t index)
{
    const kernel_descriptor *descriptor = &launch->kernel->descriptor;
    wave *w = &group->waves[index];
    w->group = group;
    w->index = index;
    w->status = WAVE_RUNNING;
    w->next = launch->kernel->code.instructions;
    w->current = NULL;
    w->undefined_load = NULL;
    w->clock = w->mfmas = w->early_scalar_waits = 0;
    for (int i = 0; i < QUEUE_COUNT; i++) {
        w->queues[i].issued = w->queues[i].retired = 0;
    }
    restart_epilogue(w);
    for (int reg = 0; reg < REGISTER_COUNT; reg++) {
        w->state[reg] = STATE_FRESH;
    }
    uint32_t overflow = bits(descriptor->rsrc1, 26, 1) ? MODE_FP16_OVERFLOW : 0;
    define(w, REG_MODE, ROUND_TO_EVEN_WITH_SUBNORMALS | overflow, 1);
    set_user_registers(w, descriptor);
    set_ids(w, launch);
}
