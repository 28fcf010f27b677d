// The kernels of ../workloads/applications as a CUDA programmer writes them. This file is compiled
// after kernels.cu, whose macros it uses.

__device__ int clamp(int value, int low, int high) {
    return min(max(value, low), high);
}

constexpr int HOTSPOT_TILE = 16;
constexpr int WITH_HALO = HOTSPOT_TILE + 2;

KERNEL hotspot(int width, int height, float step, float along_x, float along_y, float to_air,
               float ambient, IN(float) power, IN(float) temperature, OUT(float) out) {
    __shared__ float tile[WITH_HALO][WITH_HALO];
    int tx = threadIdx.x, ty = threadIdx.y;
    int left = blockIdx.x * HOTSPOT_TILE, top = blockIdx.y * HOTSPOT_TILE;
    for (int i = ty * HOTSPOT_TILE + tx; i < WITH_HALO * WITH_HALO;
         i += HOTSPOT_TILE * HOTSPOT_TILE) {
        int row = i / WITH_HALO, col = i % WITH_HALO;
        int x = clamp(left + col - 1, 0, width - 1);
        int y = clamp(top + row - 1, 0, height - 1);
        tile[row][col] = temperature[y * width + x];
    }
    __syncthreads();

    int x = left + tx, y = top + ty;
    if (x < width && y < height) {
        int row = ty + 1, col = tx + 1;
        float centre = tile[row][col];
        float flow = (tile[row][col - 1] + tile[row][col + 1] - 2.0f * centre) * along_x +
                     (tile[row - 1][col] + tile[row + 1][col] - 2.0f * centre) * along_y +
                     (ambient - centre) * to_air;
        out[y * width + x] = centre + step * (power[y * width + x] + flow);
    }
}

KERNEL stencil_3d(int nx, int ny, int nz, float centre, float face, float edge, float corner,
                  IN(float) input, OUT(float) out) {
    const float weights[4] = {centre, face, edge, corner};
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    int z = blockIdx.z;
    if (x >= nx || y >= ny) return;
    float sum = 0.0f;
    for (int dz = -1; dz <= 1; dz++)
        for (int dy = -1; dy <= 1; dy++)
            for (int dx = -1; dx <= 1; dx++) {
                int row = clamp(z + dz, 0, nz - 1) * ny + clamp(y + dy, 0, ny - 1);
                float weight = weights[abs(dx) + abs(dy) + abs(dz)];
                sum += weight * input[row * nx + clamp(x + dx, 0, nx - 1)];
            }
    out[(z * ny + y) * nx + x] = sum;
}

constexpr int PATH_BLOCK = 256;

KERNEL pathfinder(int cols, int rows, IN(int) wall, IN(int) start, OUT(int) out) {
    __shared__ int costs[PATH_BLOCK];
    int t = threadIdx.x;
    int x = blockIdx.x * (PATH_BLOCK - 2 * rows) + t - rows;
    bool inside = x >= 0 && x < cols;
    int west = x > 0 ? max(t - 1, 0) : t;
    int east = x + 1 < cols ? min(t + 1, PATH_BLOCK - 1) : t;
    if (inside) costs[t] = start[x];
    __syncthreads();

    int cost = 0;
    for (int row = 0; row < rows; row++) {
        bool active = inside && t > row && t < PATH_BLOCK - 1 - row;
        if (active) cost = min(min(costs[west], costs[t]), costs[east]) + wall[row * cols + x];
        __syncthreads();
        if (active) costs[t] = cost;
        __syncthreads();
    }
    if (inside && t >= rows && t < PATH_BLOCK - rows) out[x] = cost;
}

KERNEL conv_layer(int n, int channels, int filters, int height, int width, int size,
                  IN(float) input, IN(float) weights, IN(float) bias, OUT(float) out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int x = i % width;
    int y = i / width % height;
    int filter = i / (width * height) % filters;
    int image = i / (width * height * filters);
    int pad = size / 2;

    float sum = bias[filter];
    for (int channel = 0; channel < channels; channel++)
        for (int ky = 0; ky < size; ky++)
            for (int kx = 0; kx < size; kx++) {
                int row = y + ky - pad, col = x + kx - pad;
                if (row >= 0 && row < height && col >= 0 && col < width) {
                    int plane = image * channels + channel;
                    float pixel = input[(plane * height + row) * width + col];
                    sum += pixel * weights[((filter * channels + channel) * size + ky) * size + kx];
                }
            }
    out[i] = fmaxf(sum, 0.0f);
}

constexpr int TILE = 128;
constexpr int DEPTH = 8;
constexpr int PATCH = 8;
constexpr int PATCHES = TILE / PATCH;

KERNEL sgemm(int n, int k, IN(float) a, IN(float) b, OUT(float) c) {
    __shared__ float panel_a[DEPTH][TILE];
    __shared__ float panel_b[DEPTH][TILE];
    int t = threadIdx.y * PATCHES + threadIdx.x;
    int top = blockIdx.y * TILE, left = blockIdx.x * TILE;
    int row = threadIdx.y * PATCH, col = threadIdx.x * PATCH;

    float sums[PATCH][PATCH] = {{0.0f}};
    for (int base = 0; base < k; base += DEPTH) {
        for (int i = t; i < TILE * DEPTH; i += PATCHES * PATCHES) {
            panel_a[i % DEPTH][i / DEPTH] = a[(top + i / DEPTH) * k + base + i % DEPTH];
            panel_b[i / TILE][i % TILE] = b[(base + i / TILE) * n + left + i % TILE];
        }
        __syncthreads();
#pragma unroll
        for (int d = 0; d < DEPTH; d++) {
            float from_a[PATCH], from_b[PATCH];
            for (int i = 0; i < PATCH; i++) from_a[i] = panel_a[d][row + i];
            for (int j = 0; j < PATCH; j++) from_b[j] = panel_b[d][col + j];
#pragma unroll
            for (int i = 0; i < PATCH; i++)
#pragma unroll
                for (int j = 0; j < PATCH; j++) sums[i][j] += from_a[i] * from_b[j];
        }
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < PATCH; i++)
#pragma unroll
        for (int j = 0; j < PATCH; j++) c[(top + row + i) * n + left + col + j] = sums[i][j];
}

constexpr int NORM_BLOCK = 128;

__device__ float block_sum(float* scratch, float value) {
    int t = threadIdx.x;
    scratch[t] = value;
    __syncthreads();
    for (int stride = NORM_BLOCK / 2; stride > 0; stride /= 2) {
        if (t < stride) scratch[t] += scratch[t + stride];
        __syncthreads();
    }
    float sum = scratch[0];
    __syncthreads();
    return sum;
}

KERNEL layernorm(int channels, IN(float) input, IN(float) gain, IN(float) bias, OUT(float) out) {
    __shared__ float scratch[NORM_BLOCK];
    int start = blockIdx.x * channels;
    const float* row = input + start;
    int t = threadIdx.x;

    float sum = 0.0f;
    for (int c = t; c < channels; c += NORM_BLOCK) sum += row[c];
    float mean = block_sum(scratch, sum) / channels;
    float squares = 0.0f;
    for (int c = t; c < channels; c += NORM_BLOCK) squares += (row[c] - mean) * (row[c] - mean);
    float variance = block_sum(scratch, squares) / channels;
    float scale = 1.0f / sqrtf(variance + 1e-5f);
    for (int c = t; c < channels; c += NORM_BLOCK)
        out[start + c] = (row[c] - mean) * scale * gain[c] + bias[c];
}

constexpr int KMEANS_BLOCK = 128;
constexpr int FEATURES = 34;

KERNEL kmeans(int n, int clusters, IN(float) points, IN(float) centres, OUT(unsigned) labels) {
    __shared__ float rows[KMEANS_BLOCK][FEATURES + 1];
    int t = threadIdx.x;
    int first = blockIdx.x * KMEANS_BLOCK;
    int count = min(n - first, KMEANS_BLOCK);
    for (int i = t; i < count * FEATURES; i += KMEANS_BLOCK)
        rows[i / FEATURES][i % FEATURES] = points[first * FEATURES + i];
    __syncthreads();

    if (t < count) {
        float least = INFINITY;
        unsigned label = 0;
        for (int cluster = 0; cluster < clusters; cluster++) {
            float distance = 0.0f;
            for (int f = 0; f < FEATURES; f++) {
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

constexpr int LENGTH = 32;
constexpr int SYMBOLS = 24;

KERNEL needleman(int gap, IN(unsigned char) first, IN(unsigned char) second, IN(int) similarity,
                 OUT(int) out) {
    __shared__ int table[LENGTH + 1][LENGTH + 2];
    int t = threadIdx.x;
    int start = blockIdx.x * LENGTH;
    if (t == 0) table[0][0] = 0;
    table[0][t + 1] = -gap * (t + 1);
    table[t + 1][0] = -gap * (t + 1);
    __syncthreads();

    int symbol = first[start + t];
    for (int diagonal = 0; diagonal < 2 * LENGTH - 1; diagonal++) {
        int col = diagonal - t;
        if (col >= 0 && col < LENGTH) {
            int score = similarity[symbol * SYMBOLS + second[start + col]];
            int with_gap = max(table[t][col + 1], table[t + 1][col]) - gap;
            table[t + 1][col + 1] = max(with_gap, table[t][col] + score);
        }
        __syncthreads();
    }
    for (int row = 0; row < LENGTH; row++) out[(start + row) * LENGTH + t] = table[row + 1][t + 1];
}

constexpr int STACK = 32;
constexpr unsigned NO_CHILD = 0xffffffff;

struct Node {
    float point[3];
    unsigned axis, below, above;
};

struct Subtree {
    unsigned root;
    float bound;
};

KERNEL kd_tree(int n, IN(Node) tree, IN(float) queries, OUT(unsigned) nearest) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float query[3] = {queries[3 * i], queries[3 * i + 1], queries[3 * i + 2]};
    float least = INFINITY;
    unsigned best = 0;
    Subtree stack[STACK];
    stack[0] = Subtree{0, 0.0f};
    int len = 1;
    while (len > 0) {
        Subtree next = stack[--len];
        if (next.bound >= least) continue;
        const Node* node = &tree[next.root];
        float dx = node->point[0] - query[0];
        float dy = node->point[1] - query[1];
        float dz = node->point[2] - query[2];
        float distance = dx * dx + dy * dy + dz * dz;
        if (distance < least) {
            least = distance;
            best = next.root;
        }
        float gap = query[node->axis] - node->point[node->axis];
        unsigned near = gap < 0.0f ? node->below : node->above;
        unsigned far = gap < 0.0f ? node->above : node->below;
        if (far != NO_CHILD) stack[len++] = Subtree{far, gap * gap};
        if (near != NO_CHILD) stack[len++] = Subtree{near, next.bound};
    }
    nearest[i] = best;
}

__constant__ unsigned INITIAL[8] = {
    0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19,
};

__constant__ unsigned ROUND_CONSTANTS[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2,
};

__device__ unsigned rotate_right(unsigned word, int bits) {
    return word >> bits | word << (32 - bits);
}

KERNEL sha256(int n, int letters, IN(unsigned) salt, OUT(unsigned) digests) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned w[16] = {0};
    for (int j = 0; j < 8; j++) w[j] = salt[j];
    int number = i;
    for (int place = 0; place < 8; place++) {
        unsigned letter = 'a' + number % letters;
        w[8 + place / 4] |= letter << (24 - 8 * (place % 4));
        number /= letters;
    }
    w[10] = 1u << 31;
    w[15] = 10 * 32;

    unsigned a = INITIAL[0], b = INITIAL[1], c = INITIAL[2], d = INITIAL[3];
    unsigned e = INITIAL[4], f = INITIAL[5], g = INITIAL[6], h = INITIAL[7];
#pragma unroll
    for (int r = 0; r < 64; r++) {
        if (r >= 16) {
            unsigned w15 = w[(r + 1) % 16], w2 = w[(r + 14) % 16];
            unsigned s0 = rotate_right(w15, 7) ^ rotate_right(w15, 18) ^ (w15 >> 3);
            unsigned s1 = rotate_right(w2, 17) ^ rotate_right(w2, 19) ^ (w2 >> 10);
            w[r % 16] += s0 + w[(r + 9) % 16] + s1;
        }
        unsigned s1 = rotate_right(e, 6) ^ rotate_right(e, 11) ^ rotate_right(e, 25);
        unsigned t1 = h + s1 + ((e & f) ^ (~e & g)) + w[r % 16] + ROUND_CONSTANTS[r];
        unsigned s0 = rotate_right(a, 2) ^ rotate_right(a, 13) ^ rotate_right(a, 22);
        unsigned t2 = s0 + ((a & b) ^ (a & c) ^ (b & c));
        h = g, g = f, f = e, e = d + t1, d = c, c = b, b = a, a = t1 + t2;
    }
    unsigned state[8] = {a, b, c, d, e, f, g, h};
    for (int j = 0; j < 8; j++) digests[8 * i + j] = INITIAL[j] + state[j];
}

constexpr int SIDE = 16;

KERNEL sad(int width, int height, IN(unsigned char) frame, IN(unsigned char) previous,
           OUT(unsigned short) sums) {
    __shared__ unsigned char macroblock[SIDE][SIDE];
    int tx = threadIdx.x, ty = threadIdx.y;
    int left = blockIdx.x * SIDE, top = blockIdx.y * SIDE;
    macroblock[ty][tx] = frame[(top + ty) * width + left + tx];
    __syncthreads();

    int from_x = left + tx - SIDE / 2, from_y = top + ty - SIDE / 2;
    unsigned sum = 0;
    for (int row = 0; row < SIDE; row++) {
        int y = clamp(from_y + row, 0, height - 1);
        for (int col = 0; col < SIDE; col++) {
            int x = clamp(from_x + col, 0, width - 1);
            sum += abs(macroblock[row][col] - previous[y * width + x]);
        }
    }
    int number = blockIdx.y * gridDim.x + blockIdx.x;
    sums[(number * SIDE + ty) * SIDE + tx] = sum;
}

struct Vec3 {
    double x, y, z;
};

KERNEL lennard_jones(int atoms, int count, double cutoff_squared, double repulsion,
                     double attraction, IN(Vec3) positions, IN(unsigned) neighbours,
                     OUT(Vec3) forces) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= atoms) return;
    Vec3 position = positions[i];
    Vec3 total = {0.0, 0.0, 0.0};
    for (int j = 0; j < count; j++) {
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
