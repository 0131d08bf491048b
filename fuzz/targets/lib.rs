//! Helpers that the fuzz targets share.

use std::path::PathBuf;
use std::sync::LazyLock;

use tempfile::NamedTempFile;

/// Keeps parallel work on the fuzzer's thread, so that an input always takes the same path.
pub fn use_one_thread() {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
}

/// Writes `bytes` to a temporary file, which the next call overwrites, and returns its path.
pub fn write_temp_file(bytes: &[u8]) -> PathBuf {
    static FILE: LazyLock<NamedTempFile> = LazyLock::new(|| NamedTempFile::new().unwrap());
    // Truncating a file to zero length makes some file systems flush it, which is slow.
    let mut file = FILE.reopen().unwrap();
    std::io::Write::write_all(&mut file, bytes).unwrap();
    file.set_len(bytes.len() as u64).unwrap();
    FILE.path().to_owned()
}

/// Asserts that `text` has no control characters other than line feeds and tabs.
pub fn assert_printable(text: &str) {
    assert!(!text.contains(|c: char| c.is_control() && !matches!(c, '\n' | '\t')), "{text:?}");
}

/// Converts `result` to an `Option`, and asserts that any error is a bad-input error without control
/// characters.
pub fn ignore_bad_input<T>(result: Result<T, impl Into<sparsel::Error>>) -> Option<T> {
    let check_error = |error: &sparsel::Error| {
        assert!(error.is_bad_input(), "{error}");
        assert_printable(&error.to_string());
    };
    result.map_err(Into::into).inspect_err(check_error).ok()
}
