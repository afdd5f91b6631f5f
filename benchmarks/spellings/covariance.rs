//! A covariance matrix built sample by sample, and the autocorrelation of a series.

fn covariance(samples: &[Vec<f64>]) -> Vec<Vec<f64>> {
    let width = samples[0].len();
    let mut cov = vec![vec![0.0; width]; width];
    for sample in samples {
        for (row, &a) in cov.iter_mut().zip(sample) {
            for (entry, &b) in row.iter_mut().zip(sample) {
                *entry += a * b;
            }
        }
    }
    cov
}

fn autocorrelation(series: &[f64], lags: usize) -> Vec<f64> {
    let usable = series.len() - lags;
    let mut out = Vec::with_capacity(lags);
    for lag in 0..lags {
        let shifted = series.iter().skip(lag).take(usable);
        let total: f64 = shifted.zip(series).map(|(a, b)| a * b).sum();
        out.push(total / usable as f64);
    }
    out
}

fn main() {
    let series: Vec<f64> = (0..1_200_000u64)
        .map(|i| (i * i % 1009) as f64 / 1009.0 - 0.5)
        .collect();
    let samples: Vec<Vec<f64>> = series.chunks(600).map(<[f64]>::to_vec).collect();
    let cov = covariance(&samples);
    let auto = autocorrelation(&series, 400);
    println!("{} {} {} {}", cov[0][0], cov[17][599], auto[1], auto[399]);
}
