//! However a loop is handed to and fro, each of its trips runs once and in order.

use std::ops::RangeInclusive;
use std::time::Duration;
use stretto_runtime::*;

/// The seconds of a trip on each side, the trip that breaks out, and the one that the region cannot do.
#[derive(Clone, Copy)]
struct Script {
    seconds: [f64; 3],
    breaks_at: usize,
    fails_at: usize,
    has_gpu: bool,
}

const PLAIN: Script = Script {
    seconds: [0.012, 0.012, 0.0],
    breaks_at: 0,
    fails_at: 0,
    has_gpu: true,
};
type Log = Vec<(usize, usize)>;

fn region(
    pace: &mut Pace,
    prices: &'static Prices,
    trips: RangeInclusive<usize>,
    script: Script,
    log: &mut Log,
) -> Option<()> {
    require(pace.has_work_left())?;
    let count = trips.clone().count() as f64;
    let work = Workload {
        steps: count,
        overhead: 0.0,
        launches: 1.0,
        trips: count,
        may_end_early: false,
        bytes: 0.0,
    };
    require(pace.gives_way(prices, &work))?;
    require((pace.is_for_gpu() && script.has_gpu) || pace.does_without_gpu())?;
    pace.start_clock();
    let (side, mut own, mut is_paused) = (1 + usize::from(pace.is_for_gpu()), log.clone(), false);
    for (place, trip) in trips.enumerate() {
        let pauses = pace.ends_with(place);
        if trip == script.fails_at {
            pace.has_given_up();
            return None;
        }
        std::thread::sleep(Duration::from_secs_f64(script.seconds[side]));
        own.push((trip, side));
        is_paused = pauses && trip != script.breaks_at;
        if pauses || trip == script.breaks_at {
            break;
        }
    }
    pace.has_succeeded(is_paused, || None);
    *log = own;
    require(!is_paused)
}

/// Gives the sides that took a turn: 0 for the program's own loop, 1 for threads and 2 for the GPU.
fn sides_of(last: usize, step_here: f64, script: Script) -> Vec<usize> {
    let costs = LinearCosts {
        step_here,
        step: 1e-6,
        byte: 0.0,
        launch: 0.0,
        start: 0.03,
        calls: 1.0,
        fewest_elements: 0.0,
    };
    let prices = Box::leak(Box::new(Prices::new("", costs, 1, || {})));
    let (mut trips, mut pace, mut log) = (1..=last, paced_loop(), Log::new());
    while region(
        &mut pace,
        prices,
        *trips.start()..=*trips.end(),
        script,
        &mut log,
    )
    .is_none()
        && pace.takes_turn()
    {
        for trip in pace.over(&mut trips) {
            std::thread::sleep(Duration::from_secs_f64(script.seconds[0]));
            log.push((trip, 0));
            if trip == script.breaks_at {
                break;
            }
        }
    }
    let end = if (1..=last).contains(&script.breaks_at) {
        script.breaks_at
    } else {
        last
    };
    assert!(log.iter().map(|own| own.0).eq(1..=end), "{log:?}");
    let mut sides: Vec<usize> = log.iter().map(|own| own.1).collect();
    sides.dedup();
    sides
}

#[test]
fn a_loop_that_is_slower_than_planned_moves_to_the_gpu() {
    let sides = sides_of(60, 0.0, PLAIN);
    assert_eq!((sides[0], sides[sides.len() - 1]), (0, 2));
}

#[test]
fn the_trip_that_the_region_cannot_do_is_left_to_the_loop() {
    assert_eq!(
        sides_of(
            5,
            1.0,
            Script {
                fails_at: 4,
                ..PLAIN
            }
        ),
        [2, 0]
    );
    assert_eq!(
        sides_of(
            2,
            1.0,
            Script {
                fails_at: 1,
                ..PLAIN
            }
        ),
        [0]
    );
}

#[test]
fn no_trip_is_lost_or_repeated() {
    let slow_threads = Script {
        seconds: [0.011, 0.03, 0.0],
        ..PLAIN
    };
    std::thread::scope(|scope| {
        for number in 0..7 * 7 * 4 * 2 {
            let (last, at, kind) = (number % 7, number / 7 % 7, number / 49);
            let (breaks_at, fails_at) = if kind < 4 { (at, 0) } else { (0, at) };
            let script = Script {
                breaks_at,
                fails_at,
                has_gpu: kind % 2 == 0,
                ..slow_threads
            };
            scope.spawn(move || sides_of(last, [0.0, 0.01][kind / 2 % 2], script));
        }
    });
}
