//! The comments that both texts start with: the job, the regions and the mounts.

use std::cmp::Reverse;
use std::io;

use super::Printer;
use crate::Compression;

const RULE: &str = "# -------------------------------------------------------";

impl Printer<'_> {
    pub(super) fn preamble(&mut self) -> io::Result<()> {
        self.job()?;
        self.regions()?;
        writeln!(
            self.out,
            "\n# mounted file systems (mount point and fs type)\n{RULE}"
        )?;
        let mut mounts: Vec<_> = self.log.job().mounts.iter().collect();
        mounts.sort_by_key(|mount| Reverse(mount.path.len()));
        for mount in mounts {
            let [path, kind] = [&mount.path[..], &mount.file_system].map(self.escape);
            writeln!(self.out, "# mount entry:\t{path}\t{kind}")?;
        }
        Ok(())
    }

    fn job(&mut self) -> io::Result<()> {
        let (header, job, out) = (self.log.header(), self.log.job(), &mut self.out);
        let method = match header.compression {
            Compression::Zlib => "ZLIB",
            Compression::Bzip2 => "BZIP2",
            Compression::None => "NONE",
        };
        writeln!(out, "# darshan log version: {}", header.version)?;
        writeln!(out, "# compression method: {method}")?;
        writeln!(out, "# exe: {}", (self.escape)(&job.command))?;
        writeln!(out, "# uid: {}\n# jobid: {}", job.uid, job.jobid)?;
        let zone = local_zone();
        for (which, seconds) in [("start", job.start.seconds), ("end", job.end.seconds)] {
            let date = date(seconds, &zone).unwrap_or_else(|| "unknown".to_owned());
            writeln!(
                out,
                "# {which}_time: {seconds}\n# {which}_time_asci: {date}"
            )?;
        }
        writeln!(out, "# nprocs: {}", job.nprocs)?;
        writeln!(
            out,
            "# run time: {:.4}",
            self.log.run_seconds().unwrap_or(-1.0)
        )?;
        for (key, value) in &job.metadata {
            let [key, value] = [&key[..], value].map(self.escape);
            writeln!(out, "# metadata: {key} = {value}")?;
        }
        Ok(())
    }

    fn regions(&mut self) -> io::Result<()> {
        let (header, out) = (self.log.header(), &mut self.out);
        writeln!(out, "\n# log file regions\n{RULE}")?;
        writeln!(out, "# header: {} bytes (uncompressed)", header.job.offset)?;
        writeln!(out, "# job data: {} bytes (compressed)", header.job.length)?;
        writeln!(
            out,
            "# record table: {} bytes (compressed)",
            header.names.length
        )?;
        for slot in &header.slots {
            match slot.module {
                Some(module) => write!(out, "# {module} module")?,
                None => write!(out, "# <UNKNOWN> module (id {})", slot.number)?,
            }
            let (size, version) = (slot.extent.length, slot.version);
            writeln!(out, ": {size} bytes (compressed), ver={version}")?;
        }
        Ok(())
    }
}

fn local_zone() -> tz::TimeZone {
    let zone = match std::env::var("TZ") {
        Ok(name) => tz::TimeZone::from_posix_tz(&name),
        Err(_) => tz::TimeZone::local(),
    };
    zone.unwrap_or_else(|_| tz::TimeZone::utc())
}

/// As C's `ctime`: `Fri May  9 05:37:13 2025`.
fn date(seconds: i64, zone: &tz::TimeZone) -> Option<String> {
    let time = tz::DateTime::from_timespec(seconds, 0, zone.as_ref()).ok()?;
    let word = |words: &'static str, nth: u8| &words[3 * usize::from(nth)..][..3];
    Some(format!(
        "{} {}{:3} {:02}:{:02}:{:02} {}",
        word("SunMonTueWedThuFriSat", time.week_day()),
        word("JanFebMarAprMayJunJulAugSepOctNovDec", time.month() - 1),
        time.month_day(),
        time.hour(),
        time.minute(),
        time.second(),
        time.year()
    ))
}
