add_subdirectory(Record)
add_subdirectory(IR)

# Driver comes last: it gathers the stages above.
add_subdirectory(Driver)
