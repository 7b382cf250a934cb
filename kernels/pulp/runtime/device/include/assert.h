/* A failed assertion is a trap that names its condition. May be included again with another NDEBUG. */
_Noreturn void __pi_fail(const char* format, ...);

#undef assert
#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...) \
  ((__VA_ARGS__) ? (void)0 : __pi_fail("%s:%d: assertion failed: %s", __FILE__, __LINE__, #__VA_ARGS__))
#endif
#define static_assert _Static_assert
