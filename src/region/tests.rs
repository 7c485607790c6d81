//! The schedules, on real teams. These hold for any `CENJU_CACHE` and `CENJU_GRAIN`.

use super::Int;
use super::exclusive;
use super::partition::periods::is_too_near;
use super::probe::Type;
use super::settings::SETTINGS;
use super::team::{Collective, Worker, threads::run_on};
use crate::sync::{AtomicU64, Mutex, Relaxed};
use crate::{ErrorKind, Machine};

type Tile = (Int, Int);

const HUGE: Tile = (Int(-Int::LIMIT), Int(Int::LIMIT));

fn ranges() -> impl Iterator<Item = Tile> + Clone {
    let lengths = (-1..70).chain([127, 128, 129, 200, 1000, 4099]);
    lengths.flat_map(|length| [0, -37].map(|start| (Int(start), Int(start + length))))
}

/// Gives `check` every PE's result for each case, on teams of several sizes.
fn on_teams<Case: Copy + Sync, R: Send>(
    cases: impl IntoIterator<Item = Case>,
    job: impl Fn(Worker<'_>, Case) -> R + Sync,
    check: impl Fn(Case, Vec<R>),
) {
    let cases: Vec<_> = cases.into_iter().collect();
    cases.iter().for_each(|&case| check(case, vec![job(Worker(None), case)]));
    for pes in [2, 3, 5] {
        let results: Vec<_> = (0..pes).map(|_| Mutex::new(Vec::new())).collect();
        let body = |worker: Worker<'_>| {
            *results[worker.rank_and_size().0].lock() =
                cases.iter().map(|&case| job(worker, case)).collect();
        };
        run_on(&Machine::new(pes).unwrap(), body).unwrap();
        for &case in cases.iter().rev() {
            check(case, results.iter().map(|own| own.lock().pop().unwrap()).collect());
        }
    }
}

fn assert_cover((start, end): Tile, tiles: Vec<Vec<Tile>>) {
    assert!(tiles.iter().all(|own| own.is_sorted()), "{tiles:?}");
    let mut all = tiles.concat();
    all.sort();
    let reached =
        all.iter().try_fold(start, |at, &(from, to)| (from == at && from < to).then_some(to));
    assert_eq!(reached, Some(end.max(start)), "{start:?}..{end:?}: {tiles:?}");
}

fn lengths(tiles: impl IntoIterator<Item = Tile>) -> Vec<i64> {
    tiles.into_iter().map(|(start, end)| (end - start).0).collect()
}

#[test]
fn tiles_of_a_fixed_size() {
    for (start, end) in ranges() {
        for size in 2..=8 {
            assert_cover((start, end), vec![start.to(end).tiles(size).collect()]);
            let lengths = lengths(start.to(end).tiles(size));
            assert!(lengths.iter().rev().skip(1).all(|&length| length == size));
            assert!(lengths.last() <= Some(&size));
        }
    }
}

#[test]
fn cache_tiles_are_few_and_even() {
    for (start, end) in ranges() {
        for size in [8, 64, 256] {
            assert_cover((start, end), vec![start.to(end).cache_tiles(size).collect()]);
            let most = SETTINGS.cache.scaled(size) as i64;
            let (most, unit) = if most < 8 { (most, 1) } else { (most / 8 * 8, 8) };
            let lengths = lengths(start.to(end).cache_tiles(size));
            assert_eq!(lengths.len() as i64, ((end - start).0.max(0) + most - 1) / most);
            assert!(
                lengths.iter().all(|&length| length <= most && (length - lengths[0]).abs() <= unit)
            );
            assert!(lengths.iter().rev().skip(1).all(|length| length % unit == 0));
        }
    }
}

#[test]
fn blocks_and_chunks_cover_each_range() {
    let cases = || ranges().chain([HUGE, (HUGE.1, HUGE.0)]);
    on_teams(
        cases(),
        |worker, (start, end)| {
            Vec::from_iter(Some(worker.block(start, end)).filter(|own| own.0 < own.1))
        },
        assert_cover,
    );
    on_teams(
        cases(),
        |worker, (start, end)| worker.cyclic(start, end, false).collect(),
        assert_cover,
    );
    // A PE may go on to chunks that come before its own.
    let taken = |worker: Worker<'_>, (start, end)| {
        let mut chunks = Vec::from_iter(worker.self_scheduled(start, end, false));
        chunks.sort();
        chunks
    };
    on_teams(cases(), taken, assert_cover);
}

#[test]
fn cyclic_chunks_balance_a_triangle() {
    let load = |worker: Worker<'_>, end| {
        worker.cyclic(Int(0), Int(end), false).flat_map(|(start, end)| start.0..end.0).sum::<i64>()
    };
    on_teams([200, 500, 1001], load, |_, loads| {
        let mean = loads.iter().sum::<i64>() / loads.len() as i64;
        assert!(loads.iter().all(|&load| load < mean + mean / 10), "{loads:?}");
    });
}

#[test]
fn reversed_chunks_fall() {
    let job = |worker: Worker<'_>, (start, end)| {
        let mut chunks = Vec::from_iter(worker.cyclic(start, end, true));
        chunks.reverse();
        chunks
    };
    on_teams(ranges(), job, assert_cover);
}

#[test]
fn uneven_blocks_balance_a_triangle() {
    let block = |worker: Worker<'_>, (start, end), is_rising| {
        let blocks = super::Blocks::new(worker, super::GridAxis::All, start, end);
        blocks.for_triangle(is_rising).own().clip(start, end, Int(0))
    };
    for is_rising in [true, false] {
        let tiles = |worker: Worker<'_>, range| {
            Vec::from_iter(Some(block(worker, range, is_rising)).filter(|own| own.0 < own.1))
        };
        on_teams(ranges().chain([HUGE]), tiles, assert_cover);
        let load = |worker: Worker<'_>, length| {
            let (start, end) = block(worker, (Int(0), Int(length)), is_rising);
            (start.0..end.0).map(|row| if is_rising { row } else { length - row }).sum::<i64>()
        };
        on_teams([200, 1001], load, |_, loads| {
            let mean = loads.iter().sum::<i64>() / loads.len() as i64;
            assert!(loads.iter().all(|&load| load < mean + mean / 10), "{loads:?}");
        });
    }
}

#[test]
fn strips_own_what_their_block_does() {
    let everything = (Int(i64::MIN), Int(i64::MAX));
    let cases = ranges().flat_map(|range| [(range, 1), (range, 16)]).chain([(HUGE, 1 << 61)]);
    let job = |worker: Worker<'_>, ((start, end), size): (Tile, i64)| {
        let block = super::Blocks::new(worker, super::GridAxis::All, start, end).own();
        // A small cache would cut the huge range into too many.
        let strips: Vec<_> = block.strips(start, end, size, false).take(5000).collect();
        let inside = lengths(strips.iter().map(|strip| strip.clip(start, end, Int(0))));
        let size = SETTINGS.cache.scaled(size) as i64;
        assert!(inside.iter().rev().skip(1).all(|&length| length == size));
        assert!(*inside.last().unwrap() <= size || (start, end) == HUGE);
        let reach =
            |block: super::partition::blocks::Block| block.clip(everything.0, everything.1, Int(0));
        (reach(block), strips.into_iter().map(reach).collect::<Vec<_>>())
    };
    on_teams(cases, job, |_, results| {
        for (block, strips) in results {
            if strips != [block] && strips.len() < 5000 {
                assert_cover(block, vec![strips]);
            }
        }
    });
}

#[test]
fn periods_give_each_pe_the_same_offsets() {
    let distances = [0, 1, -63, 64, -100, 129, 5000];
    let cases = ranges().flat_map(|range| distances.map(|d| (range, d, range.0 == Int(0))));
    let job = |worker: Worker<'_>, ((start, end), distance, meets): (Tile, i64, bool)| {
        let mut periods = worker.periods(start, end, Int(distance), meets);
        std::iter::from_fn(|| periods.__cenju_next().unwrap()).collect::<Vec<_>>()
    };
    on_teams(cases, job, |(range, distance, _), tiles| {
        if tiles.len() == 1 || is_too_near(distance.unsigned_abs()) {
            assert!(range.0 >= range.1 || tiles[0] == [range]);
        } else if distance != 0 {
            let owner =
                |at: Int| tiles.iter().position(|own| own.iter().any(|t| t.0 <= at && at < t.1));
            for at in (range.0.0..range.1.0 - distance.abs()).step_by(7) {
                assert_eq!(owner(Int(at)), owner(Int(at + distance.abs())));
            }
        }
        assert_cover(range, tiles);
    });
}

/// Each stage with its steps.
fn stages(
    worker: Worker<'_>,
    (rows, size): (Tile, i64),
    (columns, width): (Tile, i64),
    narrowed: impl Fn(Tile) -> Tile,
) -> Vec<(Tile, Vec<Tile>)> {
    let mut pipeline = worker.pipeline((rows.0, rows.1, size), (columns.0, columns.1, width));
    let mut stages = Vec::new();
    while let Some(stage) = pipeline.__cenju_next_stage().unwrap() {
        let (start, end) = narrowed(stage);
        pipeline.__cenju_narrow(start, end);
        stages
            .push((stage, std::iter::from_fn(|| pipeline.__cenju_next_step().unwrap()).collect()));
    }
    stages
}

#[test]
fn stages_and_steps_cover_each_range() {
    let narrowed = |(start, _): Tile| (start * 3, start + 150);
    let cases = ranges().flat_map(|rows| {
        [(1, 70), (3, 0), (16, -5), (30, 300)].map(|(size, end)| (rows, size, (Int(-3), Int(end))))
    });
    let job = |worker: Worker<'_>, (rows, size, columns)| {
        stages(worker, (rows, size), (columns, 64), narrowed)
    };
    on_teams(cases, job, |(rows, size, columns), results| {
        let tiles: Vec<Vec<_>> =
            results.iter().map(|own| own.iter().map(|s| s.0).collect()).collect();
        let all = lengths(tiles.concat());
        assert!(all.iter().all(|&length| length as u64 <= SETTINGS.cache.scaled(size)));
        assert!(all.len() as i64 >= (rows.1 - rows.0).0.min(2 * tiles.len() as i64));
        assert_cover(rows, tiles);
        for (stage, steps) in results.concat() {
            assert!(lengths(steps.clone()).iter().all(|&l| l as u64 <= SETTINGS.cache.scaled(64)));
            let (start, end) = narrowed(stage);
            assert_cover((start.max(columns.0), end.min(columns.1)), vec![steps]);
        }
    });
}

#[test]
fn a_step_follows_all_earlier_stages() {
    const ROWS: i64 = 60;
    let columns = |row: i64| (row * 37 % 200, row * 37 % 200 + row * 53 % 170 - 20);
    for pes in [2, 3, 5] {
        let visits: Vec<_> = (0..400).map(|_| AtomicU64::new(0)).collect();
        let body = |worker: Worker<'_>| {
            let mut pipeline = worker.pipeline((Int(0), Int(ROWS), 1), (Int(0), Int(400), 16));
            while let Some((Int(row), _)) = pipeline.__cenju_next_stage().unwrap() {
                pipeline.__cenju_narrow(Int(columns(row).0), Int(columns(row).1));
                while let Some((_, Int(end))) = pipeline.__cenju_next_step().unwrap() {
                    for earlier in 0..row {
                        let mut done = columns(earlier).0..columns(earlier).1.min(end);
                        assert!(
                            done.all(|at| visits[at as usize].load(Relaxed) >> earlier & 1 == 1)
                        );
                    }
                    for at in columns(row).0..end {
                        visits[at as usize].fetch_or(1 << row, Relaxed);
                    }
                }
            }
        };
        run_on(&Machine::new(pes).unwrap(), body).unwrap();
    }
}

#[test]
fn vast_pipelines_keep_the_marks_comparable() {
    let (columns, few) = ((Int(0), Int(1 << 55)), |_| (Int(5), Int(7)));
    // 64 rows take a whole era of marks, and 65 are left to the first PE.
    let job = |worker: Worker<'_>, rows| {
        let stages = stages(worker, ((Int(0), Int(rows)), 1), (columns, 1), few);
        if rows == 65 {
            worker.meet_neighbours(HUGE.0, HUGE.1, 1).unwrap();
        }
        stages.into_iter().map(|(stage, _)| stage).collect::<Vec<_>>()
    };
    on_teams([64; 9].into_iter().chain([65, 40, 40]), job, |rows, tiles| {
        assert_eq!(tiles[0].len() as i64 == rows, rows == 65 || tiles.len() == 1);
        assert_cover((Int(0), Int(rows)), tiles);
    });
}

#[test]
fn a_member_that_never_waits_cannot_lap_another() {
    let finished = AtomicU64::new(0);
    let body = |worker: Worker<'_>| {
        if !worker.is_first() {
            std::thread::sleep(std::time::Duration::from_millis(20));
            assert!(finished.load(Relaxed) <= 128);
        }
        for _ in 0..600 {
            stages(worker, ((Int(0), Int(1)), 1), ((Int(0), Int(1 << 55)), 1), |_| {
                (Int(0), Int(0))
            });
            finished.fetch_add(1, Relaxed);
        }
    };
    run_on(&Machine::new(2).unwrap(), body).unwrap();
}

#[test]
fn a_halo_that_crosses_a_block_needs_everyone() {
    let machine = Machine::new(3).unwrap();
    // The last PE stays away, which the first notices only at a full barrier.
    for (end, halo, passes) in [(6, 2, 1), (5, 2, 0), (3, 0, 1), (2, 0, 0), (-9, 1, 0)] {
        let passed = AtomicU64::new(0);
        let body = |worker: Worker<'_>| {
            if worker.rank_and_size().0 < 2
                && worker.meet_neighbours(Int(0), Int(end), halo).is_ok()
            {
                passed.fetch_add(1, Relaxed);
            }
        };
        assert_eq!(run_on(&machine, body).unwrap_err().kind(), ErrorKind::Deadlock);
        assert_eq!(passed.load(Relaxed), passes);
    }
}

#[test]
fn a_buffer_is_dense_and_starts_as_zeroes() {
    let ty = Type::<u32>::UNKNOWN;
    let mut buffer = ty.primitive("").unwrap().buffer();
    assert_eq!(buffer.__cenju_view([Int(1 << 60), Int(-1), Int(1 << 60)]).bytes(), 0);
    let view = buffer.__cenju_view([Int(2), Int(3), Int(4)]);
    assert_eq!(view.bytes(), 96);
    // SAFETY: all subscripts are in bounds, and each reference ends before the next is made.
    unsafe {
        *view.at_mut(ty, [Int(1), Int(0), Int(2)]) = 7;
        let span = Int(1).to(Int(4));
        exclusive([view.window(span, [Int(1), Int(2), Int(4)], -1)], |[window]| {
            span.into_iter()
                .for_each(|at| *view.through(window).at_mut(ty, [Int(1), Int(2), at]) = 9);
        });
        let flat = buffer.__cenju_view([Int(24)]).run([Int(12)], 12);
        assert_eq!(flat, [0, 0, 7, 0, 0, 0, 0, 0, 0, 9, 9, 9]);
        assert_eq!(*buffer.__cenju_view([Int(2); 6]).at(ty, [Int(1); 6]), 0);
    }
}
