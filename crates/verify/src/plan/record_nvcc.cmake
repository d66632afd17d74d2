# Writes down the commands of FindCUDA's build scripts in place of running them.

string(ASCII 29 _cumigrate_script_separator)
string(ASCII 30 _cumigrate_command_separator)
string(ASCII 31 _cumigrate_word_separator)
set(_cumigrate_recording "${CMAKE_CURRENT_LIST_DIR}/record.txt")

# The scripts call this as execute_process(COMMAND <word>... RESULT_VARIABLE <name>).
function(execute_process)
  math(EXPR last "${ARGC} - 1")
  set(text "")
  foreach(index RANGE 1 ${last})
    string(COMPARE EQUAL "${ARGV${index}}" RESULT_VARIABLE is_end)
    if(is_end)
      set(${ARGV${last}} 0 PARENT_SCOPE)
      break()
    endif()
    string(APPEND text "${ARGV${index}}${_cumigrate_word_separator}")
  endforeach()
  file(APPEND "${_cumigrate_recording}" "${text}${_cumigrate_command_separator}")
endfunction()

function(_cumigrate_end_script)
  file(APPEND "${_cumigrate_recording}" "${_cumigrate_script_separator}")
endfunction()

