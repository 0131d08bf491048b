//! Formats that depend on a Cargo feature.

use crate::support::*;

#[test]
fn error_names_feature_only_if_it_is_disabled() {
    let formats: [(&[u8], _, _); 4] = [
        (b"PAR1\x15\x04", "parquet", cfg!(feature = "parquet")),
        (b"ARROW1\0\0", "arrow", cfg!(feature = "arrow")),
        (b"\xff\xff\xff\xff", "arrow", cfg!(feature = "arrow")),
        (b"PK\x03\x04", "excel", cfg!(feature = "excel")),
    ];
    for (magic_bytes, feature, is_enabled) in formats {
        let expected = if is_enabled { "corrupt".to_owned() } else { format!("Cargo feature `{feature}`") };
        assert_bad_input(read_bytes(magic_bytes), &[&expected]);
    }
}
