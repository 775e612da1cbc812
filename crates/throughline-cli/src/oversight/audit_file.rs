//! The audit file, which holds only whole lines.

use std::{
    fmt::Display,
    fs::File,
    io::{self, ErrorKind, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf, is_separator},
    time::SystemTime,
};

use serde_json::json;

use crate::output::Sink;

pub(super) struct AuditFile {
    path: PathBuf,
    /// It is closed after any failure, so that the next attempt finds whatever was put in its place.
    file: Option<File>,
    has_failed: bool,
}

impl AuditFile {
    pub(super) fn open(path: &Path) -> Result<Self, String> {
        let file = open(path).map_err(|error| cannot_open(path, error))?;
        Ok(Self {
            path: path.to_owned(),
            file: Some(file),
            has_failed: false,
        })
    }

    fn with_file(&mut self, act: impl FnOnce(&mut File) -> io::Result<()>) -> Result<(), String> {
        let kept = self.file.take().filter(|file| is_at(file, &self.path));
        let done = kept
            .map_or_else(|| open(&self.path), Ok)
            .and_then(|mut file| {
                act(&mut file)?;
                self.file = Some(file);
                Ok(())
            });
        let path = self.path.display();
        done.map_err(|error| format!("cannot write the audit file {path}: {error}"))
    }
}

impl Sink for AuditFile {
    fn append(&mut self, lines: &mut Vec<u8>) -> Result<(), String> {
        let written = self.with_file(|file| append(file, lines));
        match (&written, self.has_failed) {
            (Err(cause), false) => tracing::error!("{cause}; calls that write are refused"),
            (Ok(()), true) => tracing::info!("the audit file can be written again"),
            _ => {}
        }
        self.has_failed = written.is_err();
        written
    }

    /// Fails if one more line could not be written, as far as that shows without writing it.
    fn has_room(&mut self) -> Result<(), String> {
        let path = self.path.clone();
        self.with_file(|file| {
            // A device or a file system that takes nothing refuses even this.
            let _no_bytes = file.write(&[])?;
            match file.metadata()?.is_file() && has_less_free(&path, 1 << 20) {
                true => Err(io::Error::other("its disk has less than 1 MiB free")),
                false => Ok(()),
            }
        })
    }

    fn note_of_loss(&self, lines: usize) -> String {
        note_of_loss(lines)
    }
}

/// For a container, whose platform collects what it prints.
pub(super) struct StandardOutput;

impl Sink for StandardOutput {
    fn append(&mut self, lines: &mut Vec<u8>) -> Result<(), String> {
        let written = io::stdout().write_all(lines);
        written
            .map(|()| lines.clear())
            .map_err(|error| format!("cannot write the audit trail to standard output: {error}"))
    }

    fn note_of_loss(&self, lines: usize) -> String {
        note_of_loss(lines)
    }
}

fn note_of_loss(lines: usize) -> String {
    tracing::error!("{lines} audit records were lost, because too many were waiting");
    let time = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
    format!("{}\n", json!({ "time": time, "lost_records": lines }))
}

/// Fails for a path at which no file can be made, whoever runs the server. It creates nothing.
pub(super) fn check(path: &Path) -> Result<(), String> {
    let folder = path.parent().filter(|folder| *folder != Path::new(""));
    if path.is_dir() || path.to_string_lossy().ends_with(is_separator) {
        Err(cannot_open(path, "it names a folder"))
    } else if folder.is_some_and(|folder| !folder.is_dir()) {
        Err(cannot_open(path, "its folder does not exist"))
    } else {
        Ok(())
    }
}

fn cannot_open(path: &Path, cause: impl Display) -> String {
    let path = path.display();
    format!("cannot open the audit file {path}: {cause}; correct `file` in `[audit]`")
}

fn open(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o640);
    let mut file = options.append(true).create(true).open(path)?;
    // A crash may have left half a line, which must not spoil the next one.
    if file.metadata()?.len() > 0 && last_byte(path).is_ok_and(|byte| byte != b'\n') {
        file.write_all(b"\n")?;
    }
    Ok(file)
}

fn last_byte(path: &Path) -> io::Result<u8> {
    let (mut file, mut byte) = (File::open(path)?, [0]);
    file.seek(SeekFrom::End(-1))?;
    file.read_exact(&mut byte).map(|()| byte[0])
}

fn append(file: &mut File, lines: &mut Vec<u8>) -> io::Result<()> {
    let mut done = 0;
    let error = loop {
        if done == lines.len() {
            lines.clear();
            return Ok(());
        }
        match file.write(&lines[done..]) {
            Ok(0) => break ErrorKind::WriteZero.into(),
            Ok(bytes) => done += bytes,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => break error,
        }
    };
    // A line that was begun is taken back, and is written whole later.
    let last_break = lines[..done].iter().rposition(|byte| *byte == b'\n');
    let whole = last_break.map_or(0, |position| position + 1);
    if whole < done
        && let Ok(now) = file.metadata()
    {
        let _ = file.set_len(now.len().saturating_sub((done - whole) as u64));
    }
    lines.drain(..whole);
    Err(error)
}

/// A file that a log rotation has moved or deleted still takes lines, and nobody would read them.
#[cfg(unix)]
fn is_at(file: &File, path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;

    let (Ok(open), Ok(named)) = (file.metadata(), path.metadata()) else {
        return false;
    };
    (open.dev(), open.ino()) == (named.dev(), named.ino())
}

#[cfg(not(unix))]
fn is_at(_: &File, _: &Path) -> bool {
    true
}

#[cfg(unix)]
fn has_less_free(path: &Path, bytes: u64) -> bool {
    let path = std::ffi::CString::new(path.as_os_str().as_encoded_bytes());
    let disk = path
        .ok()
        .and_then(|path| rustix::fs::statvfs(path.as_c_str()).ok());
    // Some file systems report no sizes at all.
    disk.is_some_and(|disk| {
        disk.f_blocks > 0 && disk.f_bavail.saturating_mul(disk.f_frsize) < bytes
    })
}

#[cfg(not(unix))]
fn has_less_free(_: &Path, _: u64) -> bool {
    false
}

#[cfg(unix)]
#[test]
fn the_free_space_of_a_files_disk_is_read() {
    let file = std::env::current_exe().unwrap();
    assert!(has_less_free(&file, u64::MAX) && !has_less_free(&file, 1));
}
