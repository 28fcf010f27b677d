use glam::*;
use gpu_runtime::prelude::*;

use crate::rows::number;

/// Where glam uses SIMD instructions, its sums have another order.
macro_rules! floats {
    ($($module:ident $v:ident $s:ident $len:literal $error:literal)*) => {$(
        pub mod $module {
            use super::*;

            #[device]
            pub fn vector(case: usize, operand: usize) -> $v {
                $v::from_array(std::array::from_fn(|at| number(case, operand * 4 + at) as $s))
            }

            rows! {
                exact_methods_agree, within $error, for case, let (a, b, s) = (vector(case, 0), vector(case, 1) + 0.125, number(case, 9) as $s + 0.25);
                [$v; 12]: [a + b, a - &b, &a * b, a / b, a * s, a / s, a + s, s - a, s * a, s / b, -b, &a - &s];
                $v: { let mut c = a; c += b; c *= s; c -= &b; c /= b; c[case % $len] += 1.0; c.x = c[1]; c };
                [$v; 9]: [a.min(b), a.max(b), a.clamp(-b.abs(), b.abs()), $v::splat(s), a.with_x(s).with_y(1.0), a.map(|x| x * s), a.saturate(), a.mul_add(b, b), a.copysign(b)];
                [$v; 10]: [b.signum(), b.floor(), b.ceil(), b.round(), b.trunc(), b.fract(), b.fract_gl(), b.recip(), b.abs().sqrt(), a.div_euclid(b)];
                [$s; 11]: [a.dot(b), a.length(), a.length_squared(), b.length_recip(), a.distance(b), a.distance_squared(b), a.element_sum(), a.element_product(), a.min_element(), a.max_element(), a.to_array()[1]];
                ([usize; 2], [bool; 6]): ([a.min_position(), a.max_position()], [a == b, a.is_finite(), (a / a).is_nan(), b.normalize().is_normalized(), a.abs_diff_eq(b, s), a != a]);
                [u32; 7]: [a.cmpeq(b).bitmask(), a.cmpne(b).bitmask(), (a.cmplt(b) | a.cmpgt(-b)).bitmask(), (!a.cmple(b) & a.cmpge(-b)).bitmask(), a.cmplt(b).any() as u32, a.cmplt(b).all() as u32, a.cmplt(b).test(1) as u32];
                [$v; 9]: [$v::select(a.cmplt(b), a, -b), b.normalize(), (a * 0.0).normalize_or_zero(), a.normalize_or(b), a.project_onto(b), a.reject_from(b), a.lerp(b, s), a.midpoint(b), a.move_towards(b, s)];
                [$v; 6]: [b.clamp_length(2.0, 4.0), b.clamp_length_min(3.0), b.clamp_length_max(3.0), a.reflect(b.normalize()), b.normalize().refract($v::X, s), a.rem_euclid(b)];
                ([$v; 3], Option<$v>): { let mut parts = [0.0; 5]; a.write_to_slice(&mut parts[1..]); ([$v::from_slice(&parts), [a, b].iter().sum(), [a, b].into_iter().product()], a.try_normalize()) };
            }

            rows! {
                transcendentals_are_close, within 1e-5, for case, let a = vector(case, 0);
                [$v; 7]: [a.exp(), a.exp2(), a.abs().ln(), a.abs().log2(), a.abs().powf(1.5), a.sin(), a.cos()];
            }
        }
    )*};
}

floats!(of_vec2 Vec2 f32 2 0.0 of_vec3 Vec3 f32 3 0.0 of_vec3a Vec3A f32 3 1e-5 of_vec4 Vec4 f32 4 1e-5 of_dvec3 DVec3 f64 3 0.0 of_dvec4 DVec4 f64 4 0.0);

rows! {
    planes_and_spaces_agree, within 0.0, for case, let (a, b, c) = (of_vec3::vector(case, 0), of_vec3::vector(case, 1), of_vec2::vector(case, 2));
    [Vec3; 6]: [a.cross(b), c.extend(1.0).with_z(2.0), vec3(c.y, 1.0, a.z), Vec3::from((1.0, c.x, 3.0)), Vec3A::from(a).to_vec3(), a.to_vec3a().extend(1.0).with_w(2.0).xyz()];
    [Vec2; 8]: [a.truncate(), a.xy(), a.xz(), a.yz(), c.yx(), c.perp(), c.rotate(b.xy()), Vec2::new(c.perp_dot(a.xy()), 0.0)];
    (IVec3, UVec2, DVec3, [f32; 3]): (a.as_ivec3(), c.as_uvec2(), a.as_dvec3(), a.into());
}

rows! {
    angles_are_close, within 1e-4, for case, let (a, b, c) = (of_vec3::vector(case, 0), of_vec3::vector(case, 1), of_vec2::vector(case, 2));
    (f32, f32, Vec2): (a.angle_between(b), c.to_angle(), Vec2::from_angle(c.x));
}

rows! {
    integer_vectors_agree, within 0.0, for case, let (a, b) = ((of_vec3::vector(case, 0) * 99.0).as_ivec3(), ivec3(7, -3, case as i32 + 1));
    [IVec3; 11]: [a + b, a * 3 - b, a / b, a % b, -a, a.abs(), a.signum(), a.div_euclid(b), a.rem_euclid(b), a.cross(b), a.clamp(IVec3::ZERO, IVec3::splat(50))];
    [UVec3; 5]: { let (a, b) = (a.as_uvec3(), b.as_uvec3()); [a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_mul(b), a.saturating_add(b), a.saturating_sub(b)] };
    (i32, Vec4, IVec2, UVec4): (a.dot(b), a.extend(1).as_vec4(), a.extend(2).truncate().xy(), uvec4(1, 2, 3, case as u32) * 2);
}
