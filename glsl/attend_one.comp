// Attention for one query, as in decoding. A team of invocations shares the columns of its own keys and values, which
// go straight from memory into its sums; the teams meet only at the end.
//
// If the keys are cut into parts, there is one query, the rows of the output are those of the parts, and each part also
// stores the logarithm of its total. Attention with those for a mask and no keys then merges them.
#version 460
#include "attention.glsl"

layout(constant_id = 8) const uint TEAM = 8;
layout(constant_id = 9) const uint AHEAD = 4; // keys that a team takes at once
layout(constant_id = 10) const bool SPLIT = false;
const uint PACK = 16 / SIZE, TEAMS = GROUP / TEAM;
const uint SPAN = OWN, LOGARITHMS = OWN + 2;

shared vec4 products[AHEAD * GROUP / 4];
shared float peaks[TEAMS], totals[TEAMS], results[GROUP * PACK];

void main() {
    const uint t = gl_LocalInvocationIndex, team = t / TEAM, column = t % TEAM * PACK;
    const uint query = SPLIT ? 0 : gl_WorkGroupID.x, begin = SPLIT ? gl_WorkGroupID.x * arg(SPAN) : 0;
    const uint end = min(keysSeen(query), begin + arg(SPAN));
    const Packet q = fetch(Q, query, column, PACK);
    float peak = -INF, total = 0.0, sums[PACK];
    [[unroll]] for (uint j = 0; j < PACK; j++) sums[j] = 0.0;

    [[dont_unroll]] for (uint start = begin; start < end; start += AHEAD * TEAMS) {
        Packet k[AHEAD], v[AHEAD];
        float scores[AHEAD];
        [[unroll]] for (uint i = 0; i < AHEAD; i++) {
            const uint key = start + i * TEAMS + team;
            k[i] = fetch(K, key, column, PACK);
            v[i] = fetch(V, key < end ? key : ~0u, column, PACK);
            scores[i] = biasOf(query, key);
        }
        if (start > begin) barrier();
        [[unroll]] for (uint i = 0; i < AHEAD; i++) {
            float product = 0.0;
            [[unroll]] for (uint j = 0; j < PACK; j++) product = fma(valueOf(q, j), valueOf(k[i], j), product);
            products[(i * GROUP + t) / 4][t % 4] = product;
        }
        barrier();
        const float before = peak;
        [[unroll]] for (uint i = 0; i < AHEAD; i++) {
            vec4 four = vec4(0);
            [[unroll]] for (uint j = 0; j < TEAM / 4; j++) four += products[(i * GROUP + team * TEAM) / 4 + j];
            scores[i] = start + i * TEAMS + team < end ? fma(dot(four, vec4(1)), scale(), scores[i]) : -INF;
            peak = max(peak, scores[i]);
        }
        const float fading = weightOf(before, peak);
        total *= fading;
        [[unroll]] for (uint j = 0; j < PACK; j++) sums[j] *= fading;
        [[unroll]] for (uint i = 0; i < AHEAD; i++) {
            const float weight = weightOf(scores[i], peak);
            total += weight;
            [[unroll]] for (uint j = 0; j < PACK; j++) sums[j] = fma(weight, valueOf(v[i], j), sums[j]);
        }
    }

    if (column == 0) peaks[team] = peak;
    barrier();
    float highest = -INF;
    for (uint i = 0; i < TEAMS; i++) highest = max(highest, peaks[i]);
    const float fading = weightOf(peak, highest);
    if (column == 0) totals[team] = total * fading;
    [[unroll]] for (uint j = 0; j < PACK; j++) results[t * PACK + j] = sums[j] * fading;
    barrier();
    for (uint c = t; c < widthOf(OUT); c += GROUP) {
        vec2 both = vec2(0);
        for (uint i = 0; i < TEAMS; i++) both += vec2(results[i * TEAM * PACK + c], totals[i]);
        const uint size = sizeOf(OUT_DTYPE);
        storeBits(addressIn(OUT, size, gl_WorkGroupID.x, c), size, resultOf(both.x * inverseOf(both.y)));
        if (SPLIT && c == 0) {
            const float logarithm = both.y == 0.0 ? -INF : highest + log(both.y);
            storeBits(arg64(LOGARITHMS) + 4ul * groupIndex(), 4, bits_float32(logarithm));
        }
    }
}
