//! Real processes, throwaway databases and a fault proxy, for tests.
