// The kernels of ../workloads/applications, written as for a GPU and not tuned for a CPU.
// run.py builds this with index_t as long and as int, and reports the better time.

// The nearest place to `at` that is at least 0 and below `size`.
index_t clamped(index_t at, index_t size) {
    return clamp(at, (index_t)0, size - 1);
}

#define HOTSPOT_TILE 16
#define WITH_HALO (HOTSPOT_TILE + 2)

__kernel void hotspot(int width, int height, float step, float along_x, float along_y, float to_air,
                      float ambient, __global const float *restrict power,
                      __global const float *restrict temperature, __global float *restrict out) {
    __local float tile[WITH_HALO][WITH_HALO];
    index_t tx = get_local_id(0), ty = get_local_id(1);
    index_t left = get_group_id(0) * HOTSPOT_TILE, top = get_group_id(1) * HOTSPOT_TILE;
    for (index_t i = ty * HOTSPOT_TILE + tx; i < WITH_HALO * WITH_HALO;
         i += HOTSPOT_TILE * HOTSPOT_TILE) {
        index_t row = i / WITH_HALO, col = i % WITH_HALO;
        index_t x = clamped(left + col - 1, width);
        index_t y = clamped(top + row - 1, height);
        tile[row][col] = temperature[y * width + x];
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    index_t x = left + tx, y = top + ty;
    if (x < width && y < height) {
        index_t row = ty + 1, col = tx + 1;
        float centre = tile[row][col];
        float flow = (tile[row][col - 1] + tile[row][col + 1] - 2.0f * centre) * along_x +
                     (tile[row - 1][col] + tile[row + 1][col] - 2.0f * centre) * along_y +
                     (ambient - centre) * to_air;
        out[y * width + x] = centre + step * (power[y * width + x] + flow);
    }
}

__kernel void stencil_3d(int nx, int ny, int nz, float centre, float face, float edge, float corner,
                         __global const float *restrict input, __global float *restrict out) {
    const float weights[4] = {centre, face, edge, corner};
    index_t x = get_global_id(0);
    index_t y = get_global_id(1);
    index_t z = get_group_id(2);
    if (x >= nx || y >= ny) return;
    float sum = 0.0f;
    for (int dz = -1; dz <= 1; dz++)
        for (int dy = -1; dy <= 1; dy++)
            for (int dx = -1; dx <= 1; dx++) {
                index_t row = clamped(z + dz, nz) * ny + clamped(y + dy, ny);
                float weight = weights[abs(dx) + abs(dy) + abs(dz)];
                sum += weight * input[row * nx + clamped(x + dx, nx)];
            }
    out[(z * ny + y) * nx + x] = sum;
}

#define PATH_BLOCK 256

__kernel void pathfinder(int cols, int rows, __global const int *restrict wall,
                         __global const int *restrict start, __global int *restrict out) {
    __local int costs[PATH_BLOCK];
    index_t t = get_local_id(0);
    index_t x = get_group_id(0) * (PATH_BLOCK - 2 * rows) + t - rows;
    bool inside = x >= 0 && x < cols;
    index_t west = x > 0 ? max(t - 1, (index_t)0) : t;
    index_t east = x + 1 < cols ? min(t + 1, (index_t)PATH_BLOCK - 1) : t;
    if (inside) costs[t] = start[x];
    barrier(CLK_LOCAL_MEM_FENCE);

    int cost = 0;
    for (index_t row = 0; row < rows; row++) {
        bool active = inside && t > row && t < PATH_BLOCK - 1 - row;
        if (active) cost = min(min(costs[west], costs[t]), costs[east]) + wall[row * cols + x];
        barrier(CLK_LOCAL_MEM_FENCE);
        if (active) costs[t] = cost;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (inside && t >= rows && t < PATH_BLOCK - rows) out[x] = cost;
}

__kernel void conv_layer(int n, int channels, int filters, int height, int width, int size,
                         __global const float *restrict input,
                         __global const float *restrict weights,
                         __global const float *restrict bias, __global float *restrict out) {
    index_t i = get_global_id(0);
    if (i >= n) return;
    index_t x = i % width;
    index_t y = i / width % height;
    index_t filter = i / (width * height) % filters;
    index_t image = i / (width * height * filters);
    index_t pad = size / 2;

    float sum = bias[filter];
    for (index_t channel = 0; channel < channels; channel++)
        for (index_t ky = 0; ky < size; ky++)
            for (index_t kx = 0; kx < size; kx++) {
                index_t row = y + ky - pad, col = x + kx - pad;
                if (row >= 0 && row < height && col >= 0 && col < width) {
                    index_t plane = image * channels + channel;
                    float pixel = input[(plane * height + row) * width + col];
                    sum += pixel * weights[((filter * channels + channel) * size + ky) * size + kx];
                }
            }
    out[i] = fmax(sum, 0.0f);
}

#define TILE 128
#define DEPTH 8
#define PATCH 8
#define PATCHES (TILE / PATCH)

__kernel void sgemm(int n, int k, __global const float *restrict a,
                    __global const float *restrict b, __global float *restrict c) {
    __local float panel_a[DEPTH][TILE];
    __local float panel_b[DEPTH][TILE];
    index_t t = get_local_id(1) * PATCHES + get_local_id(0);
    index_t top = get_group_id(1) * TILE, left = get_group_id(0) * TILE;
    index_t row = get_local_id(1) * PATCH, col = get_local_id(0) * PATCH;

    float sums[PATCH][PATCH] = {{0.0f}};
    for (index_t base = 0; base < k; base += DEPTH) {
        for (index_t i = t; i < TILE * DEPTH; i += PATCHES * PATCHES) {
            panel_a[i % DEPTH][i / DEPTH] = a[(top + i / DEPTH) * k + base + i % DEPTH];
            panel_b[i / TILE][i % TILE] = b[(base + i / TILE) * n + left + i % TILE];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
        for (index_t d = 0; d < DEPTH; d++) {
            float from_a[PATCH], from_b[PATCH];
            for (index_t i = 0; i < PATCH; i++) from_a[i] = panel_a[d][row + i];
            for (index_t j = 0; j < PATCH; j++) from_b[j] = panel_b[d][col + j];
#pragma unroll
            for (index_t i = 0; i < PATCH; i++)
#pragma unroll
                for (index_t j = 0; j < PATCH; j++) sums[i][j] += from_a[i] * from_b[j];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
#pragma unroll
    for (index_t i = 0; i < PATCH; i++)
#pragma unroll
        for (index_t j = 0; j < PATCH; j++) c[(top + row + i) * n + left + col + j] = sums[i][j];
}

#define NORM_BLOCK 128

float block_sum(__local float *scratch, float value) {
    index_t t = get_local_id(0);
    scratch[t] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (index_t stride = NORM_BLOCK / 2; stride > 0; stride /= 2) {
        if (t < stride) scratch[t] += scratch[t + stride];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    float sum = scratch[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    return sum;
}

__kernel void layernorm(int channels, __global const float *restrict input,
                        __global const float *restrict gain, __global const float *restrict bias,
                        __global float *restrict out) {
    __local float scratch[NORM_BLOCK];
    index_t start = get_group_id(0) * channels;
    __global const float *row = input + start;
    index_t t = get_local_id(0);

    float sum = 0.0f;
    for (index_t c = t; c < channels; c += NORM_BLOCK) sum += row[c];
    float mean = block_sum(scratch, sum) / channels;
    float squares = 0.0f;
    for (index_t c = t; c < channels; c += NORM_BLOCK) squares += (row[c] - mean) * (row[c] - mean);
    float variance = block_sum(scratch, squares) / channels;
    float scale = 1.0f / sqrt(variance + 1e-5f);
    for (index_t c = t; c < channels; c += NORM_BLOCK)
        out[start + c] = (row[c] - mean) * scale * gain[c] + bias[c];
}

#define KMEANS_BLOCK 128
#define FEATURES 34

__kernel void kmeans(int n, int clusters, __global const float *restrict points,
                     __global const float *restrict centres, __global uint *restrict labels) {
    __local float rows[KMEANS_BLOCK][FEATURES + 1];
    index_t t = get_local_id(0);
    index_t first = get_group_id(0) * KMEANS_BLOCK;
    index_t count = min(n - first, (index_t)KMEANS_BLOCK);
    for (index_t i = t; i < count * FEATURES; i += KMEANS_BLOCK)
        rows[i / FEATURES][i % FEATURES] = points[first * FEATURES + i];
    barrier(CLK_LOCAL_MEM_FENCE);

    if (t < count) {
        float least = INFINITY;
        uint label = 0;
        for (index_t cluster = 0; cluster < clusters; cluster++) {
            float distance = 0.0f;
            for (index_t f = 0; f < FEATURES; f++) {
                float gap = rows[t][f] - centres[cluster * FEATURES + f];
                distance += gap * gap;
            }
            if (distance < least) {
                least = distance;
                label = cluster;
            }
        }
        labels[first + t] = label;
    }
}

#define LENGTH 32
#define SYMBOLS 24

__kernel void needleman(int gap, __global const uchar *restrict first,
                        __global const uchar *restrict second,
                        __global const int *restrict similarity, __global int *restrict out) {
    __local int table[LENGTH + 1][LENGTH + 2];
    index_t t = get_local_id(0);
    index_t start = get_group_id(0) * LENGTH;
    if (t == 0) table[0][0] = 0;
    table[0][t + 1] = -gap * (t + 1);
    table[t + 1][0] = -gap * (t + 1);
    barrier(CLK_LOCAL_MEM_FENCE);

    index_t symbol = first[start + t];
    for (index_t diagonal = 0; diagonal < 2 * LENGTH - 1; diagonal++) {
        index_t col = diagonal - t;
        if (col >= 0 && col < LENGTH) {
            int score = similarity[symbol * SYMBOLS + second[start + col]];
            int with_gap = max(table[t][col + 1], table[t + 1][col]) - gap;
            table[t + 1][col + 1] = max(with_gap, table[t][col] + score);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (index_t row = 0; row < LENGTH; row++)
        out[(start + row) * LENGTH + t] = table[row + 1][t + 1];
}

#define STACK 32
#define NO_CHILD 0xffffffff

typedef struct {
    float point[3];
    uint axis, below, above;
} Node;

typedef struct {
    uint root;
    float bound;
} Subtree;

__kernel void kd_tree(int n, __global const Node *restrict tree,
                      __global const float *restrict queries, __global uint *restrict nearest) {
    index_t i = get_global_id(0);
    if (i >= n) return;
    float query[3] = {queries[3 * i], queries[3 * i + 1], queries[3 * i + 2]};
    float least = INFINITY;
    uint best = 0;
    Subtree stack[STACK];
    stack[0] = (Subtree){0, 0.0f};
    index_t len = 1;
    while (len > 0) {
        Subtree next = stack[--len];
        if (next.bound >= least) continue;
        __global const Node *node = &tree[next.root];
        float dx = node->point[0] - query[0];
        float dy = node->point[1] - query[1];
        float dz = node->point[2] - query[2];
        float distance = dx * dx + dy * dy + dz * dz;
        if (distance < least) {
            least = distance;
            best = next.root;
        }
        float gap = query[node->axis] - node->point[node->axis];
        uint near = gap < 0.0f ? node->below : node->above;
        uint far = gap < 0.0f ? node->above : node->below;
        if (far != NO_CHILD) stack[len++] = (Subtree){far, gap * gap};
        if (near != NO_CHILD) stack[len++] = (Subtree){near, next.bound};
    }
    nearest[i] = best;
}

__constant uint INITIAL[8] = {
    0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19,
};

__constant uint ROUND_CONSTANTS[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2,
};

uint rotate_right(uint word, int bits) {
    return word >> bits | word << (32 - bits);
}

__kernel void sha256(int n, int letters, __global const uint *restrict salt,
                     __global uint *restrict digests) {
    index_t i = get_global_id(0);
    if (i >= n) return;
    uint w[16] = {0};
    for (index_t j = 0; j < 8; j++) w[j] = salt[j];
    index_t number = i;
    for (index_t place = 0; place < 8; place++) {
        uint letter = 'a' + number % letters;
        w[8 + place / 4] |= letter << (24 - 8 * (place % 4));
        number /= letters;
    }
    w[10] = 1u << 31;
    w[15] = 10 * 32;

    uint a = INITIAL[0], b = INITIAL[1], c = INITIAL[2], d = INITIAL[3];
    uint e = INITIAL[4], f = INITIAL[5], g = INITIAL[6], h = INITIAL[7];
#pragma unroll
    for (index_t r = 0; r < 64; r++) {
        if (r >= 16) {
            uint w15 = w[(r + 1) % 16], w2 = w[(r + 14) % 16];
            uint s0 = rotate_right(w15, 7) ^ rotate_right(w15, 18) ^ (w15 >> 3);
            uint s1 = rotate_right(w2, 17) ^ rotate_right(w2, 19) ^ (w2 >> 10);
            w[r % 16] += s0 + w[(r + 9) % 16] + s1;
        }
        uint s1 = rotate_right(e, 6) ^ rotate_right(e, 11) ^ rotate_right(e, 25);
        uint t1 = h + s1 + ((e & f) ^ (~e & g)) + w[r % 16] + ROUND_CONSTANTS[r];
        uint s0 = rotate_right(a, 2) ^ rotate_right(a, 13) ^ rotate_right(a, 22);
        uint t2 = s0 + ((a & b) ^ (a & c) ^ (b & c));
        h = g, g = f, f = e, e = d + t1, d = c, c = b, b = a, a = t1 + t2;
    }
    uint state[8] = {a, b, c, d, e, f, g, h};
    for (index_t j = 0; j < 8; j++) digests[8 * i + j] = INITIAL[j] + state[j];
}

#define SIDE 16

__kernel void sad(int width, int height, __global const uchar *restrict frame,
                  __global const uchar *restrict previous, __global ushort *restrict sums) {
    __local uchar macroblock[SIDE][SIDE];
    index_t tx = get_local_id(0), ty = get_local_id(1);
    index_t left = get_group_id(0) * SIDE, top = get_group_id(1) * SIDE;
    macroblock[ty][tx] = frame[(top + ty) * width + left + tx];
    barrier(CLK_LOCAL_MEM_FENCE);

    index_t from_x = left + tx - SIDE / 2, from_y = top + ty - SIDE / 2;
    uint sum = 0;
    for (index_t row = 0; row < SIDE; row++) {
        index_t y = clamped(from_y + row, height);
        for (index_t col = 0; col < SIDE; col++) {
            index_t x = clamped(from_x + col, width);
            sum += abs(macroblock[row][col] - previous[y * width + x]);
        }
    }
    index_t number = get_group_id(1) * get_num_groups(0) + get_group_id(0);
    sums[(number * SIDE + ty) * SIDE + tx] = sum;
}

typedef struct {
    double x, y, z;
} Vec3;

__kernel void lennard_jones(int atoms, int count, double cutoff_squared, double repulsion,
                            double attraction, __global const Vec3 *restrict positions,
                            __global const uint *restrict neighbours,
                            __global Vec3 *restrict forces) {
    index_t i = get_global_id(0);
    if (i >= atoms) return;
    Vec3 position = positions[i];
    Vec3 total = {0.0, 0.0, 0.0};
    for (index_t j = 0; j < count; j++) {
        Vec3 other = positions[neighbours[j * atoms + i]];
        double dx = position.x - other.x, dy = position.y - other.y, dz = position.z - other.z;
        double r2 = dx * dx + dy * dy + dz * dz;
        if (r2 < cutoff_squared) {
            double inverse2 = 1.0 / r2;
            double inverse6 = inverse2 * inverse2 * inverse2;
            double force = inverse2 * inverse6 * (repulsion * inverse6 - attraction);
            total.x += dx * force;
            total.y += dy * force;
            total.z += dz * force;
        }
    }
    forces[i] = total;
}
