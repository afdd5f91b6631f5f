//! Model-written: products with a vector, and filters whose lanes do not lie side by side.

fn dense(weights: &[f32], x: &[f32], out: &mut [f32]) {
    for i in 0..out.len() {
        let mut sum = 0.0;
        for k in 0..x.len() {
            sum += weights[i * x.len() + k] * x[k];
        }
        out[i] = sum;
    }
}

fn by_rows(rows: &[Vec<f64>], x: &[f64]) -> Vec<f64> {
    rows.iter()
        .map(|row| row.iter().zip(x).map(|(a, b)| a * b).sum::<f64>())
        .collect()
}

fn decimated(x: &[f32], taps: &[f32], factor: usize, count: usize) -> Vec<f32> {
    let mut out = Vec::new();
    for i in 0..count {
        let mut sum = 0.0;
        for k in 0..taps.len() {
            sum += taps[k] * x[i * factor + taps.len() - 1 - k];
        }
        out.push(sum);
    }
    out
}

fn interpolated(x: &[f32], taps: &[f32], factor: usize, count: usize) -> Vec<f32> {
    let (mut out, length) = (Vec::new(), taps.len() / factor);
    for i in 0..count {
        for phase in 0..factor {
            let mut sum = 0.0;
            for k in 0..length {
                sum += taps[k * factor + phase] * x[i + k];
            }
            out.push(sum);
        }
    }
    out
}

fn each_channel(x: &[f32], taps: &[f32], channels: usize, frames: usize, out: &mut [f32]) {
    for i in 0..frames {
        for c in 0..channels {
            let mut sum = 0.0;
            for k in 0..taps.len() {
                sum += taps[k] * x[(i + k) * channels + c];
            }
            out[i * channels + c] = sum;
        }
    }
}

fn stereo(x: &[f32], taps: &[f32], frames: usize, out: &mut [f32]) {
    for i in 0..frames {
        let (mut left, mut right) = (0.0, 0.0);
        for k in 0..taps.len() {
            left += taps[k] * x[2 * (i + k)];
            right += taps[k] * x[2 * (i + k) + 1];
        }
        out[2 * i] = left;
        out[2 * i + 1] = right;
    }
}

fn blur(image: &[u8], weights: &[f32], side: usize, reach: usize, out: &mut [u8]) {
    for y in 0..side - reach {
        for x in 0..side - reach {
            let (mut red, mut green, mut blue) = (0.0_f32, 0.0_f32, 0.0_f32);
            for j in 0..reach {
                for i in 0..reach {
                    let (at, weight) = (((y + j) * side + x + i) * 3, weights[j * reach + i]);
                    red += weight * image[at] as f32;
                    green += weight * image[at + 1] as f32;
                    blue += weight * image[at + 2] as f32;
                }
            }
            out[(y * side + x) * 3] = red as u8;
            out[(y * side + x) * 3 + 1] = green as u8;
            out[(y * side + x) * 3 + 2] = blue as u8;
        }
    }
}

fn fixed_point(x: &[i16], taps: &[i16], shift: u32, out: &mut [i16]) {
    for i in 0..out.len() {
        let mut sum = 0_i32;
        for k in 0..taps.len() {
            sum += taps[k] as i32 * x[i + k] as i32;
        }
        out[i] = (sum >> shift) as i16;
    }
}

fn main() {
    let (side, factor, channels, reach, shift) = std::hint::black_box((512, 4, 2, 5, 15));
    let x: Vec<f32> = (0..side * side).map(|i| (i % 251) as f32 / 99.0).collect();
    let taps: Vec<f32> = (0..side / 8).map(|k| 0.2 / (k + 3) as f32).collect();
    let rows: Vec<Vec<f64>> = x
        .chunks(side)
        .map(|row| row.iter().map(|&x| x.into()).collect())
        .collect();
    let image: Vec<u8> = (0..side * side * 3).map(|i| (i % 251) as u8).collect();
    let samples: Vec<i16> = (0..side * side).map(|i| (i % 251) as i16).collect();
    let (mut floats, mut bytes, mut shorts) = (x.clone(), image.clone(), samples.clone());
    let (count, mut total) = (x.len() / factor - taps.len(), 0.0);
    for round in 0..40 {
        for _ in 0..20 {
            dense(&x, &x[round..round + side], &mut floats[..side]);
            total += f64::from(floats[round]) + by_rows(&rows, &rows[round])[round];
        }
        total += f64::from(decimated(&x, &taps, factor, count)[round]);
        total += f64::from(interpolated(&x, &taps, factor, count)[round]);
        each_channel(&x, &taps, channels, count, &mut floats);
        total += f64::from(floats[round]);
        stereo(&x, &taps, count, &mut floats);
        blur(&image, &taps, side, reach, &mut bytes);
        fixed_point(
            &samples,
            &samples[..taps.len()],
            shift,
            &mut shorts[..count],
        );
        total += f64::from(floats[round]) + f64::from(bytes[round]) + f64::from(shorts[round]);
    }
    println!("{total}");
}
