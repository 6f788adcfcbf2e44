//! The macros with which clang describes its types and their limits, such as `__INT_MAX__` and `__SIZE_TYPE__`.

use super::predefined::fixed;

pub fn find(name: &str) -> Option<String> {
    if let Some(order) = name.strip_prefix("__ATOMIC_") {
        let orders = ["RELAXED", "CONSUME", "ACQUIRE", "RELEASE", "ACQ_REL", "SEQ_CST"];
        return orders.iter().position(|&known| known == order).map(|value| value.to_string());
    }
    if let Some(size) = name.strip_prefix("__GCC_HAVE_SYNC_COMPARE_AND_SWAP_") {
        return matches!(size, "1" | "2" | "4" | "8").then(|| "1".to_owned());
    }
    if let Some(kind) = name.strip_prefix("__GCC_ATOMIC_").or_else(|| name.strip_prefix("__CLANG_ATOMIC_")) {
        let kind = kind.strip_suffix("_LOCK_FREE")?;
        return matches!(kind, "BOOL" | "CHAR" | "SHORT" | "INT" | "LONG" | "LLONG" | "POINTER")
            .then(|| "2".to_owned());
    }
    let name = name.strip_prefix("__")?.strip_suffix("__")?;
    general(name).or_else(|| floating(name)).map(str::to_owned).or_else(|| integer(name))
}

fn general(name: &str) -> Option<&'static str> {
    Some(match name {
        "SIZEOF_SHORT" => "2",
        "SIZEOF_INT" | "SIZEOF_FLOAT" | "SIZEOF_WCHAR_T" | "SIZEOF_WINT_T" => "4",
        "SIZEOF_LONG" | "SIZEOF_LONG_LONG" | "SIZEOF_DOUBLE" | "BOOL_WIDTH" => "8",
        "SIZEOF_POINTER" | "SIZEOF_SIZE_T" | "SIZEOF_PTRDIFF_T" => "8",
        "SIZEOF_INT128" | "BIGGEST_ALIGNMENT" => "16",
        "POINTER_WIDTH" => "64",
        "ORDER_PDP_ENDIAN" => "3412",
        "FLT_EVAL_METHOD" | "OPENCL_MEMORY_SCOPE_WORK_ITEM" => "0",
        "OPENCL_MEMORY_SCOPE_WORK_GROUP" => "1",
        "OPENCL_MEMORY_SCOPE_DEVICE" => "2",
        "OPENCL_MEMORY_SCOPE_ALL_SVM_DEVICES" => "3",
        "OPENCL_MEMORY_SCOPE_SUB_GROUP" => "4",
        _ => return None,
    })
}

fn floating(name: &str) -> Option<&'static str> {
    let (family, property) = name.split_once('_')?;
    let (standard, least, digits) = match family {
        "FLT16" => ("HALF", "0x1.0p-24h", "5"),
        "FLT" => ("FLT", "0x1.0p-149f", "9"),
        "DBL" => ("DBL", "0x1.0p-1074L", "17"),
        _ => return None,
    };
    match property {
        "DENORM_MIN" => Some(least),
        "DECIMAL_DIG" => Some(digits),
        "HAS_DENORM" | "HAS_INFINITY" | "HAS_QUIET_NAN" => Some("1"),
        _ => fixed(&format!("{standard}_{}", property.trim_start_matches("NORM_"))),
    }
}

fn integer(name: &str) -> Option<String> {
    let (family, property) =
        name.strip_suffix("_C_SUFFIX").map(|family| (family, "SUFFIX")).or_else(|| name.rsplit_once('_'))?;
    let (is_unsigned, family) = family
        .strip_prefix('U')
        .filter(|rest| rest.starts_with("INT") && *rest != "INT")
        .map_or((family == "SIZE", family), |rest| (true, rest));
    let (bits, word, suffix) = match family.replace("_LEAST", "").replace("_FAST", "").as_str() {
        "INT8" | "SCHAR" => (8, "char", ""),
        "INT16" | "SHRT" => (16, "short", ""),
        "INT32" | "INT" | "WCHAR" => (32, "int", ""),
        "INT64" | "LONG" | "INTMAX" | "INTPTR" | "PTRDIFF" | "SIZE" => (64, "long", "L"),
        "LONG_LONG" | "LLONG" => (64, "long long", "LL"),
        _ => return None,
    };
    let suffix = format!("{}{suffix}", if is_unsigned && bits >= 32 { "U" } else { "" });
    Some(match property {
        "TYPE" if is_unsigned => format!("unsigned {word}"),
        "TYPE" if bits == 8 => format!("signed {word}"),
        "TYPE" => word.to_owned(),
        "MAX" => format!("{}{suffix}", u64::MAX >> (64 - bits + u32::from(!is_unsigned))),
        "WIDTH" => bits.to_string(),
        "SUFFIX" => suffix,
        _ => return None,
    })
}
