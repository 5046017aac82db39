// Softmax and norms along axis 0, for each item of axis 1. A team of invocations takes a row, and keeps it in registers
// if it fits; otherwise it reads the row three times. The result is input 0 of a program, whose output is stored.
//variants: plain subgroups(-DSUBGROUPS)
#version 460
#ifdef SUBGROUPS
#extension GL_KHR_shader_subgroup_shuffle : require
#endif
#include "lanes.glsl"

layout(constant_id = 6) const uint LANES = 1;
layout(constant_id = 7) const bool SPREAD = false; // as in pointwise.comp
layout(constant_id = 8) const uint AXIS = 0;       // along which neighbouring invocations lie
layout(constant_id = 9) const uint KIND = 0;
layout(constant_id = 10) const uint TEAM = 1;
layout(constant_id = 11) const uint SHUFFLED = 1;   // invocations of a team that share a subgroup
layout(constant_id = 12) const uint KEPT_STEPS = 0; // for which the row is in registers: all, or none
layout(constant_id = 13) const uint MEAN_DTYPE = 0;
layout(constant_id = 14) const uint RSTD_DTYPE = 0;

const uint SOFTMAX = 0, LOG_SOFTMAX = 1, NORM = 2, RMS_NORM = 3;
const uint EPSILON = 0; // the extra before the program's
const uint SPAN = TEAM * LANES, APART = AXIS == 0 ? 1 : GROUP / TEAM;

uint t, place, row, first, slot;
float values[(KEPT_STEPS + uint(KEPT_STEPS == 0)) * LANES];
float centre, scale; // the mean or the maximum, and then what the results are multiplied by or lessened by
shared float partials[GROUP];

uint laneItem(const uint lane) { return first + lane * (SPREAD ? TEAM : 1); }
bool laneLive(const uint lane) { return laneItem(lane) < count(0); }
int64_t laneOffset(const uint k, const uint lane) {
    return sumOffsets(offsetAlong(k, 0, laneLive(lane) ? laneItem(lane) : 0), offsetAlong(k, 1, row));
}

// fetch is the stub that passes each lane of the input to keep.
void fetch() {}
void keep(const uint lane, const float x) { values[slot + lane] = x; }

// shifted returns the exponential of x less the maximum. Its error grows only as the result becomes negligible.
float shifted(const float x) {
    const float d = x - centre;
    return isnan(d) ? d : exp(max(d, -120.0));
}

Bits computedLane(const uint lane) {
    const float x = values[slot + lane];
    if (KIND == SOFTMAX) return bits_float32((KEPT_STEPS > 0 ? x : shifted(x)) * scale);
    precise float centred = x - centre;
    return bits_float32(KIND == LOG_SOFTMAX ? centred - scale : centred * scale);
}

// overTeam gives each invocation of a team the same maximum or sum of their values.
float overTeam(const float mine, const bool maximum) {
    float x = mine;
#ifdef SUBGROUPS
    [[unroll]] for (uint mask = 1; mask < SHUFFLED; mask *= 2) {
        const float other = subgroupShuffleXor(x, mask);
        x = maximum ? max(x, other) : x + other;
    }
#endif
    [[unroll]] for (uint reach = SHUFFLED; reach < TEAM; reach *= 8) {
        const uint fan = min(TEAM / reach, 8), start = t - (place & (fan - 1) * reach) * APART;
        partials[t] = x;
        barrier();
        x = partials[start];
        [[unroll]] for (uint i = 1; i < fan; i++) {
            const float other = partials[start + i * reach * APART];
            x = maximum ? max(x, other) : x + other;
        }
        barrier();
    }
    return x;
}

const uint FETCH = 0, CENTRE = 1, SCALE = 2, STORE = 3;

// visit does a pass's work on one step of the row, and returns the running result.
float visit(const uint pass, const uint step, const float before) {
    first = step * SPAN + place * (SPREAD ? 1 : LANES);
    slot = KEPT_STEPS > 0 ? step * LANES : 0;
    if (pass == FETCH || KEPT_STEPS == 0) fetch();
    if (pass == STORE && laneLive(0)) program();
    if (pass == FETCH || pass == STORE) return before;
    const bool maximum = pass == CENTRE && KIND < NORM;
    float result = maximum ? before : 0.0;
    [[unroll]] for (uint lane = 0; lane < LANES; lane++) {
        float x = values[slot + lane];
        if (pass == SCALE) x = KIND < NORM ? shifted(x) : (x - centre) * (x - centre);
        if (pass == SCALE && KIND == SOFTMAX) values[slot + lane] = x;
        result = maximum ? max(result, laneLive(lane) ? x : -INF) : result + (laneLive(lane) ? x : 0.0);
    }
    return maximum ? result : before + result;
}

float overRow(const uint pass, const float start) {
    float result = start;
    if (KEPT_STEPS > 0) {
        [[unroll]] for (uint step = 0; step < KEPT_STEPS; step++) result = visit(pass, step, result);
    } else if (pass != FETCH) {
        for (uint step = 0; step * SPAN < count(0); step++) result = visit(pass, step, result);
    }
    return result;
}

// storeMoment stores to one of the last two operands, if it is present.
void storeMoment(const uint fromEnd, const uint dtype, const float x) {
    const uint k = shapeByte(3) - fromEnd, size = sizeOf(dtype);
    if (dtype != 0) storeBits(addressAt(k, size, offsetAlong(k, 1, row)), size, narrow(bits_float32(x), dtype));
}

void main() {
#ifdef SUBGROUPS
    t = gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID;
#else
    t = gl_LocalInvocationIndex;
#endif
    place = t / APART % TEAM;
    const uint wanted = groupIndex() * (GROUP / TEAM) + (AXIS == 0 ? t / TEAM : t % APART);
    row = min(wanted, count(1) - 1);

    overRow(FETCH, 0.0);
    centre = 0.0;
    if (KIND < NORM) centre = overTeam(overRow(CENTRE, -INF), true);
    if (KIND == NORM) centre = exactDivide(overTeam(overRow(CENTRE, 0.0), false), float(count(0)));
    const float sum = overTeam(overRow(SCALE, 0.0), false);
    if (KIND == SOFTMAX) scale = 1.0 / sum;
    if (KIND == LOG_SOFTMAX) scale = op_log(sum);
    if (KIND >= NORM) scale = exactDivide(1.0, exactSqrt(sum / float(count(0)) + from_float32(extra(EPSILON))));
    if (wanted != row) return;
    overRow(STORE, 0.0);
    if (place == 0) {
        storeMoment(2, MEAN_DTYPE, centre);
        storeMoment(1, RSTD_DTYPE, scale);
    }
}
