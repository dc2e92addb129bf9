package endtoend_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"unicode/utf8"

	. "onnxtui/internal/dev/fixture"
)

// inLocale returns a run of the program whose only locale variables are those in settings.
func inLocale(t *testing.T, settings string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := Command(t, args...)
	cmd.Env = append(os.Environ(), strings.Fields("LC_ALL= LC_CTYPE= LANG= TERM=xterm-256color "+settings)...)
	return cmd
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

func TestTheLocaleChoosesBetweenUnicodeAndASCII(t *testing.T) {
	for _, c := range []struct {
		settings, flag string
		ascii          bool
	}{
		{"", "", false},
		{"LANG=de_DE.utf8@euro", "", false},
		{"LANG=C LC_CTYPE=UTF-8", "", false},
		{"LANG=C", "", true},
		{"LANG=en_US.ISO-8859-1", "", true},
		{"LC_CTYPE=en_US.UTF-8 LC_ALL=POSIX", "", true},
		{"LANG=C TERM=linux", "--ascii=false", false},
		{"LANG=C.UTF-8", "--ascii", true},
	} {
		path := sketched(t, "input é f32[2]; y = Relu é; output y f32[2]")
		term := Start(t, 80, 24, inLocale(t, c.settings, strings.Fields(path+" "+c.flag)...)).Shows("Relu")
		Equal(t, term.Type("q").Ends(), 0)
		printed := Must(inLocale(t, c.settings, strings.Fields("info "+path+" "+c.flag)...).Output())
		if isASCII(term.Written()) != c.ascii || isASCII(string(printed)) != c.ascii {
			t.Errorf("%+v: the interface wrote %q, and info %q", c, term.Written(), printed)
		}
	}
}

func TestEverySubcommandCanPrintASCII(t *testing.T) {
	a := sketched(t, "input é f32[2]; weight 重 f32[2]; y = Add é 重; output y f32[3]")
	b := sketched(t, "input é f32[3]; output é f32[3]")
	for mention, args := range map[string][]string{
		`\u00e9`:          {"shapes", a},
		`\u91cd`:          {"weights", a},
		`"name":"\u00e9"`: {"info", "--json", a},
		`\u00e9  float32`: {"run", a, "--all", "--profile"},
		"x mean |a|":      {"compare", a, a},
		"->":              {"diff", a, b},
		"error":           {"check", a},
		`"\u00e8"`:        {"edit", a, "--in-place", "-e", "value rename è x"},
		"[node=...]":      {"edit", "--help"},
		"[graph=...]":     {"help", "edit"},
	} {
		out, _ := inLocale(t, "LANG=C", args...).CombinedOutput()
		if Contains(t, string(out), mention); !isASCII(string(out)) {
			t.Errorf("%q printed %s", args, out)
		}
	}
}
