//! Reads a saved profile. `docs/command.md` has the format.

use std::io::Read;
use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, bail, ensure};
use cenju::__private::{Activity, Profile, ProfiledRegion};

const LARGEST_FILE: u64 = 256 << 20;

pub fn read(path: &Path) -> anyhow::Result<Profile> {
    let read = || {
        let (mut file, mut bytes) = (std::fs::File::open(path)?, Vec::new());
        let is_small = file.metadata()?.len() <= LARGEST_FILE;
        ensure!(is_small, "it is larger than {} MiB", LARGEST_FILE >> 20);
        file.by_ref().take(LARGEST_FILE).read_to_end(&mut bytes)?;
        parse(&encoding_rs::UTF_8.decode(&bytes).0)
    };
    read().with_context(|| format!("cannot read the profile `{}`", path.display()))
}

fn parse(text: &str) -> anyhow::Result<Profile> {
    let lines = text.split(['\n', '\r']).filter(|line| !line.trim().is_empty());
    let mut records = lines.map(|line| Vec::from_iter(line.trim_end().split('\t')));
    match records.next().as_deref() {
        Some([Profile::MARK, version]) => ensure!(
            number::<u32>(version)? <= Profile::VERSION,
            "it has version {version} of the format, so it needs a later cenju"
        ),
        _ => bail!("it is not one that `cenju compare` or `CENJU_PROFILE_FILE` has saved"),
    }
    let mut profile = Profile::default();
    for (fields, place) in records.zip(2..) {
        if fields == ["end"] {
            return Ok(profile);
        }
        add(&mut profile, &fields).with_context(|| format!("record {place} is damaged"))?;
    }
    bail!("it is cut short")
}

fn add(profile: &mut Profile, fields: &[&str]) -> anyhow::Result<()> {
    match *fields {
        ["process", total, divided, alone] => {
            (profile.total, profile.divided, profile.divided_alone) =
                (number(total)?, number(divided)?, number(alone)?)
        }
        [
            "region",
            function,
            file,
            line,
            calls,
            time,
            most_pes,
            waiting,
            inspections,
            inspecting,
        ] => profile.regions.push(ProfiledRegion {
            function: function.to_owned(),
            file: file.to_owned(),
            line: number(line)?,
            calls: number(calls)?,
            time: number(time)?,
            most_pes: number(most_pes)?,
            waiting: number(waiting)?,
            inspections: (number(inspections)?, number(inspecting)?),
            original: Vec::new(),
        }),
        ["original", count, reason] => {
            let region = profile.regions.last_mut().context("no region comes before it")?;
            region.original.push((number(count)?, reason.to_owned()))
        }
        ["activity", pe, function, interval, ref spent @ ..] => profile.timeline.push(Activity {
            pe: number(pe)?,
            function: (!function.is_empty()).then(|| function.to_owned()),
            interval: number(interval)?,
            spent: spent.iter().map(|own| number(own)).collect::<Result<_, _>>()?,
        }),
        _ => bail!("it is of no known kind, or has the wrong number of fields"),
    }
    Ok(())
}

fn number<T: FromStr>(text: &str) -> anyhow::Result<T> {
    text.parse().ok().with_context(|| format!("`{text}` is not a number in its range"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_the_runtime_saves_is_read_back_whole() {
        let region = ProfiledRegion {
            function: "größe".to_owned(),
            file: "my crate/a.rs".to_owned(),
            line: 3,
            calls: 4,
            time: 5,
            most_pes: 6,
            waiting: 0.125,
            inspections: (7, 8),
            original: vec![(9, "the rows of `a` differ".to_owned())],
        };
        let activity = |function: Option<&str>| Activity {
            pe: 1,
            function: function.map(str::to_owned),
            interval: 2,
            spent: vec![0, 2],
        };
        let timeline = vec![activity(None), activity(Some("f"))];
        let profile =
            Profile { total: 10, divided: 11, divided_alone: 12, regions: vec![region], timeline };
        let saved = profile.saved();
        assert_eq!(parse(&saved).unwrap(), profile);
        assert_eq!(parse(&saved.replace('\n', "\r\n")).unwrap(), profile);
        assert_eq!(
            parse(saved.trim_end_matches("end\n")).unwrap_err().to_string(),
            "it is cut short"
        );
    }
}
