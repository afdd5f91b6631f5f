//! Keeps a region from taking memory that the program's own loop would not have needed, and that is not there.

/// A list of up to so many bytes is never questioned.
const SMALL_LIST: f64 = 256e6;
/// Nor may one be more than so many times the size of the region's data.
const MOST_GROWTH: f64 = 32.0;

/// Linux hands out more than it has, and ends the program when that is used.
pub fn has_headroom(bytes: f64, data_bytes: f64) -> bool {
    bytes <= SMALL_LIST || bytes <= (SMALL_LIST + MOST_GROWTH * data_bytes).min(free_bytes() / 2.0)
}

fn free_bytes() -> f64 {
    let number_in = |path: &str, heading: &str| -> Option<f64> {
        let text = std::fs::read_to_string(path).ok()?;
        text.split_once(heading)?
            .1
            .split_whitespace()
            .next()?
            .parse()
            .ok()
    };
    let in_machine = number_in("/proc/meminfo", "MemAvailable:").map(|own| own * 1024.0);
    let [most, used] =
        ["max", "current"].map(|own| number_in(&format!("/sys/fs/cgroup/memory.{}", own), ""));
    let in_container = most.zip(used).map(|(most, used)| most - used);
    in_machine
        .into_iter()
        .chain(in_container)
        .fold(f64::INFINITY, f64::min)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_must_suit_the_data_and_the_machine() {
        assert!(has_headroom(1e6, 0.0) && !has_headroom(3e8, 1e3));
        assert_eq!(has_headroom(1e15, 1e15), !cfg!(target_os = "linux"));
    }
}
