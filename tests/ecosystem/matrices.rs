use glam::*;
use gpu_runtime::prelude::*;

use crate::rows::number;
use crate::vectors::{of_dvec3, of_dvec4, of_vec2, of_vec3, of_vec4};

macro_rules! matrices {
    ($($name:ident $m:ident $v:ident $s:ident $vectors:ident $mul_vec:ident $mul_mat:ident $error:literal;)*) => {$(
        rows! {
            $name, within $error, for case, let (a, b, v, s) = (
                $m::from_cols_array(&std::array::from_fn(|at| number(case, at) as $s)) + $m::IDENTITY * 9.0,
                $m::from_cols_array(&std::array::from_fn(|at| number(case + 40, at) as $s)),
                $vectors::vector(case, 3), 1.5,
            );
            [$m; 9]: [a * b, a + b, a - b, a * s, s * a, a / s, -a, a.transpose(), a.$mul_mat(&b)];
            [$m; 4]: { let mut c = a; c *= b; c += a; c -= b; *c.col_mut(1) = v; c.x_axis.y = s; [c, a.inverse(), $m::from_diagonal(v), $m::from_cols_array_2d(&b.to_cols_array_2d())] };
            ([$v; 4], [$s; 2], [bool; 2]): ([a * v, a.$mul_vec(v), a.col(case % 2), a.row(case % 2)], [a.determinant(), a.to_cols_array()[2]], [a == b, a.is_finite()]);
        }
    )*};
}

matrices! {
    mat2_agrees Mat2 Vec2 f32 of_vec2 mul_vec2 mul_mat2 1e-5;
    mat3_agrees Mat3 Vec3 f32 of_vec3 mul_vec3 mul_mat3 1e-5;
    mat4_agrees Mat4 Vec4 f32 of_vec4 mul_vec4 mul_mat4 1e-4;
    dmat4_agrees DMat4 DVec4 f64 of_dvec4 mul_vec4 mul_mat4 1e-13;
}

#[device]
fn operands(case: usize) -> (Quat, Quat, Vec3, f32) {
    let rotation = |operand| Quat::from_vec4(of_vec4::vector(case, operand)).normalize();
    (rotation(0), rotation(1), of_vec3::vector(case, 2), number(case, 13) as f32)
}

rows! {
    rotations_and_transforms_are_close, within 1e-4, for case, let (p, q, v, s) = operands(case);
    [Quat; 11]: [p * q, p.mul_quat(q), p + q, p - q, p * s, p / 2.0, -p, p.conjugate(), p.inverse(), p.lerp(q, 0.3), p.slerp(q, 0.3)];
    [Quat; 7]: [Quat::from_axis_angle(v.normalize(), s), Quat::from_scaled_axis(v), Quat::from_rotation_x(s), Quat::from_rotation_y(s), Quat::from_rotation_z(s), Quat::from_array(p.to_array()), Quat::from_xyzw(p.w, 0.0, s, 1.0)];
    ([Vec3; 3], [f32; 3], [bool; 3]): ([p * v, p.mul_vec3(v), p.xyz()], [p.dot(q), p.length(), p.length_squared()], [p == q, p.is_finite(), p.is_normalized()]);
    [Mat3; 7]: [Mat3::from_quat(p), Mat3::from_axis_angle(v.normalize(), s), Mat3::from_rotation_x(s), Mat3::from_rotation_y(s), Mat3::from_rotation_z(s), Mat3::from_cols(v, Vec3::X, -v), Mat3::from_mat4(Mat4::from_quat(q))];
    ([Mat4; 5], Mat2): ([Mat4::from_scale(v), Mat4::from_translation(v), Mat4::from_rotation_translation(p, v), Mat4::from_scale_rotation_translation(v, q, -v), Mat4::from_mat3(Mat3::from_quat(p))], Mat2::from_angle(s));
    [Vec3; 3]: { let m = Mat4::from_rotation_translation(p, v); [m.transform_point3(v), m.transform_vector3(v), (m * 2.0).project_point3(v)] };
    DVec3: DQuat::from_rotation_y(s as f64) * (DMat3::from_rotation_x(1.0) * of_dvec3::vector(case, 0));
}
