use gantry_jit::cache::{Cache, Key};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

fn empty_cache(name: &str, capacity: u64) -> Cache {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache").join(name);
    let _ = fs::remove_dir_all(&folder);
    Cache { folder, capacity }
}

fn files(cache: &Cache) -> Vec<PathBuf> {
    let list = |folder: PathBuf| folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    list(cache.folder.clone()).flat_map(list).collect()
}

#[test]
fn an_entry_is_private_and_found_only_under_its_key() {
    let (cache, key) = (empty_cache("keys", 1 << 20), Key::new(&[b"a", b"b"]));
    cache.store(&key, b"contents").unwrap();
    assert_eq!(cache.load(&key).unwrap(), b"contents");
    assert!(cache.load(&Key::new(&[b"ab", b""])).is_err());
    assert_eq!(fs::metadata(&cache.folder).unwrap().permissions().mode() & 0o777, 0o700);
    fs::set_permissions(&files(&cache)[0], fs::Permissions::from_mode(0o666)).unwrap();
    assert!(cache.load(&key).is_err(), "others could have written it");
}

#[test]
fn a_damaged_entry_is_a_miss_and_is_replaced() {
    let (cache, key) = (empty_cache("damage", 1 << 20), Key::new(&[]));
    for length in [0, 20, 36] {
        cache.store(&key, b"contents").unwrap();
        assert!(cache.load(&key).is_ok());
        fs::File::options().write(true).open(&files(&cache)[0]).unwrap().set_len(length).unwrap();
        assert!(cache.load(&key).is_err());
    }
}

#[test]
fn the_size_stays_bounded() {
    let cache = empty_cache("size", 64 << 10);
    for number in 0..=255 {
        cache.store(&Key::new(&[&[number]]), &[number; 1000]).unwrap();
    }
    let total: u64 = files(&cache).iter().map(|file| file.metadata().unwrap().len()).sum();
    assert!((cache.capacity / 2..=cache.capacity).contains(&total), "{total}");
    assert!(cache.load(&Key::new(&[&[255]])).is_ok());
}

#[test]
fn a_reader_never_sees_half_of_a_write() {
    let (cache, key) = (&empty_cache("races", 64 << 20), &Key::new(&[]));
    cache.store(key, &[0; 50_000]).unwrap();
    std::thread::scope(|scope| {
        for byte in 1..4 {
            scope.spawn(move || {
                for _ in 0..20 {
                    let _ = cache.store(key, &[byte; 50_000]);
                    assert_eq!(cache.load(key).unwrap().len(), 50_000);
                }
            });
        }
    });
}
