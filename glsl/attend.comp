// Attention for a tile of queries, a block of keys at a time, with a running peak and total for each query. The
// invocations stand in DOWN rows of ACROSS; each owns some queries, and for those some keys and some output columns.
#version 460
#include "attention.glsl"

layout(constant_id = 8) const uint QUERIES = 64;
layout(constant_id = 9) const uint KEYS = 32;
layout(constant_id = 10) const uint QUADS = 16; // of columns in a row of Q, K or V, at most

const uint ACROSS = 8, DOWN = GROUP / ACROSS, HIGH = QUERIES / DOWN, WIDE = KEYS / ACROSS, DEEP = QUADS / ACROSS;
const uint PITCH = QUADS + 1, WEIGHTS_PITCH = KEYS / 4 + 2, HELD = KEYS * QUADS / GROUP;

shared vec4 tile[QUERIES * PITCH];
shared vec4 block[KEYS * PITCH]; // of keys, and then of their values
shared vec4 weights[QUERIES * WEIGHTS_PITCH];
shared vec4 shares[QUERIES * 2]; // of each invocation in a query's peak or total

Packet held[HELD];
float scores[HIGH * WIDE], peaks[HIGH], totals[HIGH];
vec4 sums[HIGH * DEEP];
uint x, y, firstQuery;

vec4 valuesOf(const Packet p) { return vec4(valueOf(p, 0), valueOf(p, 1), valueOf(p, 2), valueOf(p, 3)); }

void fetchBlock(const uint k, const uint firstKey) {
    [[unroll]] for (uint p = 0; p < HELD; p++) {
        const uint i = p * GROUP + gl_LocalInvocationIndex;
        held[p] = fetch(k, firstKey + i / QUADS, i % QUADS * 4, 4);
    }
}

void stashBlock() {
    [[unroll]] for (uint p = 0; p < HELD; p++) {
        const uint i = p * GROUP + gl_LocalInvocationIndex;
        block[i / QUADS * PITCH + i % QUADS] = valuesOf(held[p]);
    }
}

void score(const uint firstKey) {
    float biases[HIGH * WIDE];
    [[unroll]] for (uint i = 0; i < HIGH * WIDE; i++) {
        scores[i] = 0.0;
        biases[i] = biasOf(firstQuery + i / WIDE * DOWN + y, firstKey + i % WIDE * ACROSS + x);
    }
    for (uint quad = 0; quad < QUADS; quad++) {
        vec4 q[HIGH];
        [[unroll]] for (uint i = 0; i < HIGH; i++) q[i] = tile[(i * DOWN + y) * PITCH + quad];
        [[unroll]] for (uint j = 0; j < WIDE; j++) {
            const vec4 k = block[(j * ACROSS + x) * PITCH + quad];
            [[unroll]] for (uint i = 0; i < HIGH; i++) {
                const float before = scores[i * WIDE + j];
                scores[i * WIDE + j] = fma(q[i].w, k.w, fma(q[i].z, k.z, fma(q[i].y, k.y, fma(q[i].x, k.x, before))));
            }
        }
    }
    [[unroll]] for (uint i = 0; i < HIGH; i++) {
        float peak = peaks[i];
        [[unroll]] for (uint j = 0; j < WIDE; j++) {
            const bool seen = firstKey + j * ACROSS + x < keysSeen(firstQuery + i * DOWN + y);
            scores[i * WIDE + j] = seen ? fma(scores[i * WIDE + j], scale(), biases[i * WIDE + j]) : -INF;
            peak = max(peak, scores[i * WIDE + j]);
        }
        shares[(i * DOWN + y) * 2 + x / 4][x % 4] = peak;
    }
}

void weigh() {
    [[unroll]] for (uint i = 0; i < HIGH; i++) {
        const uint row = i * DOWN + y;
        const vec4 most = max(shares[row * 2], shares[row * 2 + 1]);
        const float peak = max(max(most.x, most.y), max(most.z, most.w)), fading = weightOf(peaks[i], peak);
        peaks[i] = peak;
        totals[i] *= fading;
        [[unroll]] for (uint j = 0; j < DEEP; j++) sums[i * DEEP + j] *= fading;
        [[unroll]] for (uint j = 0; j < WIDE; j++) {
            const float weight = weightOf(scores[i * WIDE + j], peak);
            totals[i] += weight;
            weights[row * WEIGHTS_PITCH + j * 2 + x / 4][x % 4] = weight;
        }
    }
}

void accumulate() {
    for (uint quad = 0; quad < KEYS / 4; quad++) {
        vec4 w[HIGH];
        [[unroll]] for (uint i = 0; i < HIGH; i++) w[i] = weights[(i * DOWN + y) * WEIGHTS_PITCH + quad];
        [[unroll]] for (uint n = 0; n < 4 * DEEP; n++) {
            const uint key = n / DEEP, j = n % DEEP;
            const vec4 v = block[(quad * 4 + key) * PITCH + j * ACROSS + x];
            [[unroll]] for (uint i = 0; i < HIGH; i++) sums[i * DEEP + j] = fma(vec4(w[i][key]), v, sums[i * DEEP + j]);
        }
    }
}

void store(const uint query, const uint column, const vec4 results) {
    if (query >= queries() || column >= widthOf(OUT)) return;
    const uint size = sizeOf(OUT_DTYPE);
    Packet packet = emptyPacket();
    [[unroll]] for (uint i = 0; i < 4; i++) {
        const Bits bits = resultOf(results[i]);
        if (WHOLE) packet = withElement(packet, size, i, bits);
        else if (column + i < widthOf(OUT)) storeBits(addressIn(OUT, size, query, column + i), size, bits);
    }
    if (WHOLE) storePacket(addressIn(OUT, size, query, column), 4 * size, packet);
}

void main() {
    x = gl_LocalInvocationIndex % ACROSS;
    y = gl_LocalInvocationIndex / ACROSS;
    firstQuery = (arg(OWN) - gl_WorkGroupID.x) * QUERIES; // the last first, since it may see the most keys
    fetchBlock(K, 0);
    [[unroll]] for (uint p = 0; p < QUERIES * QUADS / GROUP; p++) {
        const uint i = p * GROUP + gl_LocalInvocationIndex;
        tile[i / QUADS * PITCH + i % QUADS] = valuesOf(fetch(Q, firstQuery + i / QUADS, i % QUADS * 4, 4));
    }
    [[unroll]] for (uint i = 0; i < HIGH; i++) {
        peaks[i] = -INF;
        totals[i] = 0.0;
        [[unroll]] for (uint j = 0; j < DEEP; j++) sums[i * DEEP + j] = vec4(0);
    }
    const uint end = keysSeen(min(firstQuery + QUERIES, queries()) - 1);
    [[dont_unroll]] for (uint firstKey = 0; firstKey < end; firstKey += KEYS) {
        stashBlock();
        fetchBlock(V, firstKey);
        barrier();
        score(firstKey);
        barrier();
        stashBlock();
        fetchBlock(K, firstKey + KEYS);
        weigh();
        barrier();
        accumulate();
        barrier();
    }
    [[unroll]] for (uint i = 0; i < HIGH; i++) shares[(i * DOWN + y) * 2 + x / 4][x % 4] = totals[i];
    barrier();
    [[unroll]] for (uint i = 0; i < HIGH; i++) {
        const uint row = i * DOWN + y;
        const float inverse = inverseOf(dot(shares[row * 2] + shares[row * 2 + 1], vec4(1)));
        [[unroll]] for (uint j = 0; j < DEEP; j++) {
            store(firstQuery + row, (j * ACROSS + x) * 4, sums[i * DEEP + j] * inverse);
        }
    }
}
